/** Business time: it drives TSNs, dynamic dates, retention and schedules. Timeouts do not use it. */
export interface Clock {
  now(): Date;
}

export const systemClock: Clock = { now: () => new Date() };

export function addHours(time: Date, hours: number): Date {
  return new Date(time.getTime() + hours * 3_600_000);
}
