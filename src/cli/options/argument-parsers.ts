import { isIP } from "node:net";
import { InvalidArgumentError } from "commander";

const hostName = /^[a-z0-9_]([a-z0-9._-]*[a-z0-9])?$/;

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export const parseId = wholeNumber(1, Number.MAX_SAFE_INTEGER);

/** Splits a list at its commas. If the flag is repeated, the lists are joined. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((item) => item.trim())];
}

export function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It must be JSON: ${(error as Error).message}.`);
  }
}

export function hostNames(text: string): string[] {
  const names = text.split(",").map((name) => name.trim().toLowerCase());
  if (names.every((name) => hostName.test(name) || isIP(name))) return names;
  throw new InvalidArgumentError("It must be host names or IP addresses, separated by commas.");
}

export function timeZone(text: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: text }).resolvedOptions().timeZone;
  } catch {
    throw new InvalidArgumentError("It must be the name of a time zone, such as Europe/Berlin.");
  }
}

/**
 * Collects NAME=URL pairs. An environment variable may hold several, separated by blanks. The URLs are checked later,
 * since commander would print an invalid argument with its password.
 */
export function namedUrls(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.trim().split(/\s+(?=[\w-]+=)/)];
}

/** Collects arguments of the form that `shape` shows, such as FIELD=VALUE. */
export function assignments(shape: string): (text: string, earlier?: Record<string, string>) => Record<string, string> {
  return (text, earlier = {}) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
    if (name === undefined) throw new InvalidArgumentError(`It must be ${shape}.`);
    return { ...earlier, [name]: value! };
  };
}
