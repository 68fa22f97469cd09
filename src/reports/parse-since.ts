import { parseDuration } from '../util/parse-duration.ts';
import { UserError } from '../util/user-error.ts';

function parseLocalDateTime(text: string): number {
  const [, date, time = '00:00'] = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:.+))?$/.exec(text) ?? [];
  // `Date` rolls a day that does not exist, such as February 30, over into the next month.
  const isValidDate = new Date(`${date}T00:00Z`).toJSON()?.slice(0, 10) === date;
  const timestampMs = Date.parse(`${date}T${time}`);
  if (!isValidDate || Number.isNaN(timestampMs)) throw new RangeError('Invalid date.');
  return timestampMs;
}

/**
 * Parses `--since` to epoch milliseconds: a duration before now, such as `30d`, or a local date. Returns 0 if `text` is
 * undefined.
 */
export function parseSince(text: string | undefined): number {
  if (text === undefined) return 0;
  try {
    if (!/^\d{4}-/.test(text)) return Math.max(0, Math.floor(Date.now() - parseDuration(text)));
    return parseLocalDateTime(text);
  } catch {
    throw new UserError(
      `Invalid --since value "${text}". Use a duration such as 24h or 30d, or a date such as 2027-01-31.`,
    );
  }
}
