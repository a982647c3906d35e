/** Exact arithmetic on decimals in canonical spelling: an optional minus, no leading zeros, no negative zero. */

/** The digits of a decimal without its point, so "8.50" gives 850. */
export function toScaled(value: string): bigint {
  return BigInt(value.replace(".", ""));
}

export function fromScaled(scaled: bigint, decimals: number): string {
  const digits = String(scaled < 0n ? -scaled : scaled).padStart(decimals + 1, "0");
  const spelled = decimals === 0 ? digits : `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`;
  return scaled < 0n ? `-${spelled}` : spelled;
}

export function subtract(minuend: string, subtrahend: string, decimals: number): string {
  return fromScaled(toScaled(minuend) - toScaled(subtrahend), decimals);
}

/** Orders by value. The two may differ in scale. */
export function compareDecimals(left: string, right: string): number {
  // Rounding to a float keeps order, so only a tie needs the digits.
  const roughly = Number(left) - Number(right);
  if (roughly !== 0 || left === right) return roughly;
  const [leftWhole, leftFraction = ""] = left.split(".");
  const [rightWhole, rightFraction = ""] = right.split(".");
  const scale = Math.max(leftFraction.length, rightFraction.length);
  return Number(
    BigInt(leftWhole + leftFraction.padEnd(scale, "0")) - BigInt(rightWhole + rightFraction.padEnd(scale, "0")),
  );
}
