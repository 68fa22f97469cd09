// Parsing takes time and memory per JSON value rather than per byte, so a small body can be expensive.
import { HttpError } from '../http/http-error.ts';

/** Anthropic's own limit on `messages`. */
const MAX_HISTORY_ITEMS = 100_000;
const MAX_TOP_LEVEL_FIELDS = 1000;
const MAX_JSON_VALUES = 1_000_000;
/** The approximate heap size of a parsed value, and the overhead of a history item. */
const [VALUE_HEAP_BYTES, ITEM_HEAP_BYTES] = [48, 256];

/** Counts the members of all arrays and objects in a part of one request. */
export interface ValueCounter {
  valueCount: number;
}

const createLimitError = (limit: number, unit: string) =>
  new HttpError(
    413,
    'payload_limit',
    `The request has more than ${limit.toLocaleString('en-US')} ${unit}. Send a smaller request.`,
  );

export function assertItemCount(itemCount: number): void {
  if (itemCount > MAX_HISTORY_ITEMS) throw createLimitError(MAX_HISTORY_ITEMS, 'messages or items');
}

export function assertFieldCount(fieldCount: number): void {
  if (fieldCount > MAX_TOP_LEVEL_FIELDS) throw createLimitError(MAX_TOP_LEVEL_FIELDS, 'top-level fields');
}

export function addValueCount(counter: ValueCounter, valueCount: number): void {
  counter.valueCount += valueCount;
  if (counter.valueCount > MAX_JSON_VALUES) throw createLimitError(MAX_JSON_VALUES, 'JSON values');
}

/** Estimates the memory that parsed `items` use in addition to their text. */
export const estimateItemOverhead = (items: readonly ValueCounter[]): number =>
  items.reduce((byteCount, { valueCount }) => byteCount + ITEM_HEAP_BYTES + valueCount * VALUE_HEAP_BYTES, 0);
