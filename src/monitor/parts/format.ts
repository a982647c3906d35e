import type { Request, Subscription } from "../../client/client.ts";
import { count } from "../../core/model/amounts.ts";
import { serviceTime, session } from "../state/session.ts";

const formats = new Map<string, Intl.DateTimeFormat>();

/** Formats a time in the service's time zone. Swedish writes times as ISO 8601 does, with a blank for the T. */
export function moment(time: string | number): string {
  const { timeZone } = session;
  const format =
    formats.get(timeZone) ?? new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  formats.set(timeZone, format);
  return format.format(new Date(time));
}

/** Rewrites the UTC times in a message of the service, as `moment` formats them. */
export function withLocalTimes(message: string): string {
  return message.replace(/\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : moment(time),
  );
}

export function timeOfDay(time: number): string {
  return `${moment(time).slice(11)} ${session.timeZone}`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds / 1000);
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${count(Math.floor(seconds / 86_400))} days`;
}

export function age(time: string): number {
  return serviceTime() - Date.parse(time);
}

export function relative(time: string): string {
  const passed = age(time);
  if (Math.abs(passed) < 5000) return "just now";
  return passed > 0 ? `${duration(passed)} ago` : `in ${duration(-passed)}`;
}

/** Such as "in 3 h, at 2027-01-04 15:00:00". */
export function relativeAndExact(time: string): string {
  return `${relative(time)}, at ${moment(time)}`;
}

export function percent(rate: number): string {
  return `${rate.toFixed(1)}%`;
}

export function subscriberName({ subscriber, process }: Pick<Subscription, "subscriber" | "process">): string {
  return process ? `${subscriber} · ${process}` : subscriber;
}

/** Such as `VBELN BT "1" … "100"`. */
export function formatSelection(selection: Request["selection"]): string {
  if (typeof selection === "string") return selection;
  if (selection && "anyOf" in selection)
    return selection.anyOf.map((list) => `(${formatSelection(list)})`).join(" or ");
  const ranges = (selection ?? []).map(({ field, sign, option = "EQ", low, high }) => {
    const bounds = [low, ...(high === undefined ? [] : [high])].map((bound) => JSON.stringify(bound));
    return `${sign === "E" ? "not " : ""}${field} ${option} ${bounds.join(" … ")}`;
  });
  return ranges.join("; ") || "All rows";
}

export function describeDifferences({
  missing,
  extra,
  changed,
}: Record<"missing" | "extra" | "changed", number>): string {
  return `${count(missing)} missing, ${count(extra)} extra, ${count(changed)} changed`;
}
