import { UserError } from './user-error.ts';

const UNIT_MS: Record<string, number> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** Converts a duration such as `90m`, `24h` or `30d` to milliseconds. */
export function parseDuration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text.trim().toLowerCase()) ?? [];
  const unitMs = UNIT_MS[unit];
  if (!unitMs) throw new UserError(`Invalid duration "${text}". Use a number followed by s, m, h, d or w, as in 30d.`);
  return Number(amount) * unitMs;
}
