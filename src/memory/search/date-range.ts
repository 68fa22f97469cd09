const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const DAY = String.raw`(\d{1,2})(?:st|nd|rd|th)?\b`;
const NAMED_DATE = new RegExp(
  String.raw`\b(?:${DAY} (?:of )?)?(${MONTHS.join('|')})\b,? ?(?:${DAY})?,? ?(\d{4}\b)?`,
  'g',
);
const ISO_DATE = /(?<![\w/.-])(20\d\d)-(\d\d)(?:-(\d\d))?(?![\w/-])/;

/** Each value is `[daysAgo, dayCount]`. */
const RELATIVE_RANGES: Record<string, [number, number]> = {
  today: [0, 1],
  yesterday: [1, 1],
  'this week': [6, 7],
  'last week': [13, 13],
  'last month': [60, 55],
};
const RELATIVE_DATE = new RegExp(String.raw`\b(?:${Object.keys(RELATIVE_RANGES).join('|')})\b`);

export type DateRange = [from: number, to: number];

const createDayRange = (year: number, month: number, day: number, dayCount: number): DateRange => [
  new Date(year, month, day).getTime(),
  new Date(year, month, day + dayCount).getTime(),
];

const createDayOrMonthRange = (year: number, month: number, day?: string): DateRange =>
  day
    ? createDayRange(year, month, Number(day), 1)
    : [new Date(year, month).getTime(), new Date(year, month + 1).getTime()];

/**
 * Parses the date in `query`, if any, as a range in local time. A date without a year resolves to its last occurrence
 * at or before `latestTimestampMs`.
 */
export function parseDateRange(query: string, latestTimestampMs: number, now = new Date()): DateRange | undefined {
  const text = query.toLowerCase();
  const isoMatch = ISO_DATE.exec(text);
  if (isoMatch) return createDayOrMonthRange(Number(isoMatch[1]), Number(isoMatch[2]) - 1, isoMatch[3]);
  for (const { 1: dayBefore, 2: name = '', 3: dayAfter, 4: year, index } of text.matchAll(NAMED_DATE)) {
    const day = dayBefore ?? dayAfter;
    if (name === 'may' && !day && !year && !text.endsWith('in ', index)) continue;
    const getRangeInYear = (year: number) => createDayOrMonthRange(year, MONTHS.indexOf(name), day);
    if (year) return getRangeInYear(Number(year));
    const latestYear = new Date(latestTimestampMs).getFullYear();
    return getRangeInYear(getRangeInYear(latestYear)[0] > latestTimestampMs ? latestYear - 1 : latestYear);
  }
  const relativeRange = RELATIVE_RANGES[RELATIVE_DATE.exec(text)?.[0] ?? ''];
  return (
    relativeRange &&
    createDayRange(now.getFullYear(), now.getMonth(), now.getDate() - relativeRange[0], relativeRange[1])
  );
}
