const padTwoDigits = (value: number) => String(value).padStart(2, '0');

/** Formats `timestampMs` as a date in the local time zone, such as 2027-01-05. */
export function formatLocalDate(timestampMs: number): string {
  const date = new Date(timestampMs);
  return `${date.getFullYear()}-${padTwoDigits(date.getMonth() + 1)}-${padTwoDigits(date.getDate())}`;
}
