// Parses a column's values into sort keys. The notation is inferred from the whole column, because one value does not
// tell whether `1.234` has a fraction, `3.10` is a version, or `900m` is less than `8`.
import { sampleEvenly } from '../source-text.ts';

const SAMPLE_SIZE = 12;
const MAX_CHARS = 40;
/** Units that are comparable with each other, in lower case. Any other unit is comparable only with itself. */
const UNIT_FAMILIES: Record<string, number>[] = [
  { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, sec: 1, secs: 1, seconds: 1, m: 60, min: 60, h: 3600, d: 86_400 },
  { '': 1, m: 1e-3, u: 1e-6, n: 1e-9 },
  {
    ...{ '': 1, b: 1, bytes: 1, k: 1e3, m: 1e6, g: 1e9, t: 1e12, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12 },
    ...{ ki: 2 ** 10, mi: 2 ** 20, gi: 2 ** 30, ti: 2 ** 40, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 },
  },
];
const PLAIN_NUMBER = /^-?\d+(?:\.\d+)?(?:[eE][-+]\d+)?$/;
/** The groups are the sign, the currency, the digits with their separators, and the unit. */
const AMOUNT = /^([-+−]?)(\p{Sc}?) ?(-?\d(?:[\d.,'’\s]*\d)?)\s?([\p{L}\p{Sc}%°/]{0,7})$/u;
const DECIMAL_POINT_NUMBER = /^-?(?:\d+|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?$/;
const DECIMAL_COMMA_NUMBER = /^-?(?:\d+|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?$/;
const VERSION = /^\d{1,4}\.(?:0|[1-9]\d{0,2})$/;
/** A count followed by a histogram bar, as in `git diff --stat`. */
const DIFFSTAT_BAR = /^(\d+) [-+]+$/;
/** Excludes dates such as 01/02/2026, where the order of day and month is ambiguous. */
const DATE = /^\d{4}-\d\d(?:-\d\d|$)|^\d{4}\/\d\d\/\d\d|^(?:\w{3},? )?(?:\d\d? \w{3}|\w{3} \d\d?,?) \d{4}/;
const TIME_WITHOUT_ZONE = /[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?$/;
const CLOCK_DURATION = /^(?:(\d+)-)?(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)$/;
const COMPOUND_DURATION = /^(?=\d+[dhm]\d)(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?$/;

interface Quantity {
  /** The amount if a point is the decimal separator, or NaN if the value is invalid in that notation. */
  pointAmount: number;
  commaAmount: number;
  unit: string;
}

const createQuantity = (amount: number, unit: string): Quantity => ({ pointAmount: amount, commaAmount: amount, unit });

function parseQuantity(value: string): Quantity | undefined {
  if (value.length > MAX_CHARS || /[-+]$/.test(value)) return createQuantity(Number(DIFFSTAT_BAR.exec(value)?.[1]), '');
  if (DATE.test(value)) {
    // A time with no zone is parsed as UTC, so that the order is the same on every machine.
    const hasNoZone = TIME_WITHOUT_ZONE.test(value);
    return createQuantity(Date.parse(hasNoZone ? `${value}Z` : value), hasNoZone ? 'local time' : 'date');
  }
  const duration = CLOCK_DURATION.exec(value) ?? COMPOUND_DURATION.exec(value);
  if (duration) {
    const addSeconds = (sum: number, scale: number, index: number) => sum + scale * Number(duration[index + 1] ?? 0);
    return createQuantity([86_400, 3600, 60, 1].reduce(addSeconds, 0), 's');
  }
  const [, sign, currency, digits, unit = ''] = AMOUNT.exec(value) ?? [];
  if (!digits) return PLAIN_NUMBER.test(value) ? createQuantity(Number(value), '') : undefined;
  const toAmount = (text: string) => (sign && sign !== '+' ? -Number(text) : Number(text));
  return {
    pointAmount: DECIMAL_POINT_NUMBER.test(digits) ? toAmount(digits.replace(/[^\d.-]/g, '')) : Number.NaN,
    commaAmount: DECIMAL_COMMA_NUMBER.test(digits)
      ? toAmount(digits.replace(/[^\d,-]/g, '').replace(',', '.'))
      : Number.NaN,
    unit: currency + unit.toLowerCase(),
  };
}

/** Returns the items of `candidates` that have the highest score. */
function selectBest<T>(candidates: T[], getScore: (candidate: T) => number): T[] {
  const scores = candidates.map(getScore);
  const bestScore = scores.reduce((max, score) => Math.max(max, score), 0);
  return candidates.filter((_, index) => scores[index] === bestScore);
}

const countNumbers = (numbers: number[]) => numbers.reduce((sum, number) => sum + Number(!Number.isNaN(number)), 0);

function parseAmounts(values: string[]): number[][] {
  const cache = new Map<string, Quantity | undefined>();
  const quantities = values.map((value) => cache.getOrInsertComputed(value, parseQuantity));
  const unitCounts = new Map<string, number>();
  for (const quantity of quantities)
    if (quantity) unitCounts.set(quantity.unit, (unitCounts.get(quantity.unit) ?? 0) + 1);
  const [commonUnit = ''] = selectBest([...unitCounts.keys()], (unit) => unitCounts.get(unit) as number);
  const families = selectBest([{ [commonUnit]: 1 }, ...(unitCounts.size > 1 ? UNIT_FAMILIES : [])], (scales) =>
    Object.keys(scales).reduce((sum, unit) => sum + (unitCounts.get(unit) ?? 0), 0),
  );
  const hasSeparators = cache.values().some((quantity) => !Object.is(quantity?.pointAmount, quantity?.commaAmount));
  const notations = hasSeparators ? (['pointAmount', 'commaAmount'] as const) : (['pointAmount'] as const);
  const readings = families.flatMap((scales) =>
    notations.map((notation) =>
      quantities.map((quantity) =>
        quantity ? quantity[notation] * (scales[quantity.unit] ?? Number.NaN) : Number.NaN,
      ),
    ),
  );
  return selectBest(readings, countNumbers);
}

/** Returns the reading of `values` as versions, unless a value such as `3.05` or a fixed precision rules it out. */
function parseVersions(values: string[], numbers: number[]): number[][] {
  const numericValues = values.filter((_, index) => !Number.isNaN(numbers[index]));
  const getPrecision = (value = '') => value.length - value.indexOf('.');
  if (numericValues.every((value) => getPrecision(value) === getPrecision(numericValues[0]))) return [];
  if (!numericValues.every((value) => VERSION.test(value))) return [];
  const toSortKey = ([major, minor]: string[]) => Number(major) * 1000 + Number(minor);
  return [values.map((value) => (VERSION.test(value) ? toSortKey(value.split('.')) : Number.NaN))];
}

/** Returns true for bytes or short hashes, some of which would read as decimal numbers or as amounts with a unit. */
const isHexadecimal = (values: string[]) =>
  values.every((value) => value.length === values[0]?.length && /^[\da-f]+$/i.test(value)) &&
  values.some((value) => /[a-f]/i.test(value));

/**
 * Returns the sort keys of `values` under each notation that fits the most values: amounts with units, dates, durations
 * or versions. A value that does not fit has the key NaN. Returns no reading for a column of text.
 */
export function parseQuantities(values: string[]): number[][] {
  const samples = sampleEvenly(values.includes('') ? values.filter(Boolean) : values, SAMPLE_SIZE);
  if (!samples.some((value) => parseQuantity(value))) return [];
  if (isHexadecimal(values)) return [];
  // Only a point before three digits can be a thousands separator.
  const isPlain = values.every((value) => PLAIN_NUMBER.test(value));
  const isUnambiguous =
    isPlain && (!values.some((value) => value.includes('.')) || !values.every((v) => DECIMAL_COMMA_NUMBER.test(v)));
  const readings = isUnambiguous ? [values.map(Number)] : parseAmounts(values);
  return [...readings, ...parseVersions(values, readings[0] as number[])];
}
