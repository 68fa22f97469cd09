// Describes omitted log lines by template. A field is written literally only if all of those lines have that value.
import { type Chunk, FAILURE } from '../select/chunk.ts';
import { MINORITY_RATIO } from '../select/find-minority-chunks.ts';

const MIN_LINE_COUNT = 3;
const MAX_FIELDS = 80;
const MAX_TEMPLATE_CHARS = 400;
/** The limits on the distinct values that are listed for one field. A minority template may be a failure. */
const MAX_LISTED_VALUES = { default: 40, failure: 400 };
const FEW_VALUES = 8;
/** In a log with more templates, being a minority says little about a template. */
const MAX_TEMPLATES_WITH_MINORITY = 12;
const BUDGET_RATIOS = { templates: 0.2, values: 0.7 };
/** A word or a run of delimiters. Words in other scripts are separate from the ASCII values next to them. */
const FIELD = /\d\d:\d\d:\d\d,\d{3}|[!#-&*+\--<>-Z\\^_a-~]+|[\0- "'`=,()[\]]+|[^\0-~]+/g;
const TIME_OF_DAY = /\d\d:\d\d:\d\d/;
/** A hash, a UUID or a measurement with many decimals. */
const OPAQUE_VALUE = /[\da-f]{12}|^\d+\.\d{4,}$/;
/** A value that could not be told from the list around it. */
const LIST_SYNTAX = /^$|[|>×]/;
const MASK = '<*>';
const HEADING = `[omitted lines by template; ${MASK} varies, <a ×2|b> lists every value:]`;

interface Field {
  /** The literal text, or `MASK`. */
  text: string;
  /** Set if the field has few enough values to list them. */
  valueList?: string;
}

/** Returns true if `values` are numbers that cover most of their range, as measurements do. A list would add little. */
function isDenseRange(values: string[]): boolean {
  const numbers = values.map((value) => Number(value.replace(/[a-z%]+$/i, '') || Number.NaN));
  return Math.max(...numbers) - Math.min(...numbers) < numbers.length * 2;
}

function describeField(rows: string[][], fieldIndex: number, mayBeFailure: boolean): Field {
  const firstValue = rows[0]?.[fieldIndex] as string;
  if (rows.every((row) => row[fieldIndex] === firstValue)) return { text: firstValue };
  if (TIME_OF_DAY.test(firstValue)) return { text: MASK };
  const counts = new Map<string, number>();
  const maxValues = mayBeFailure ? MAX_LISTED_VALUES.failure : MAX_LISTED_VALUES.default;
  for (const row of rows) {
    const value = (row[fieldIndex] as string).trim();
    if (counts.set(value, (counts.get(value) ?? 0) + 1).size > maxValues) return { text: MASK };
  }
  // Only the padding varies. That of one line would place the cells of the others under the wrong column.
  if (counts.size === 1) return { text: firstValue.replace(/\s+/g, ' ') };
  if (counts.keys().some((value) => LIST_SYNTAX.test(value))) return { text: MASK };
  const isNoise = counts.size > FEW_VALUES ? isDenseRange([...counts.keys()]) : OPAQUE_VALUE.test(firstValue);
  if (!mayBeFailure && isNoise && counts.size > 2) return { text: MASK };
  const entries = Array.from(counts, ([value, count]) => (count > 1 ? `${value} ×${count}` : value));
  return { text: MASK, valueList: `<${entries.join('|')}>` };
}

function splitFields({ text }: Chunk): string[] {
  const lineEnd = text.indexOf('\n');
  const fields: string[] = (lineEnd < 0 ? text : text.slice(0, lineEnd)).match(FIELD) ?? [];
  return fields.length > MAX_FIELDS ? [...fields.slice(0, MAX_FIELDS), '…'] : fields;
}

/** Returns the lines of the description, in about `budget` characters. Failures and frequent templates come first. */
export function describeOmittedTemplates(omitted: Chunk[], budget: number): string[] {
  const groups = [...Map.groupBy(omitted, ({ template }) => template).values()]
    .filter(({ length }) => length >= MIN_LINE_COUNT)
    .sort((a, b) => (b[0]?.severity ?? 0) - (a[0]?.severity ?? 0) || b.length - a.length);
  const maxMinoritySize = groups.reduce((max, { length }) => Math.max(max, length), 0) * MINORITY_RATIO;
  const templates: { lineCount: number; fields: Field[] }[] = [];
  let remainingChars = budget * BUDGET_RATIOS.templates;
  for (const group of groups) {
    if (remainingChars <= 0) break;
    const mayBeFailure =
      group[0]?.severity === FAILURE ||
      (group.length <= maxMinoritySize && groups.length <= MAX_TEMPLATES_WITH_MINORITY);
    for (const [fieldCount, rows] of Map.groupBy(group.map(splitFields), ({ length }) => length)) {
      if (rows.length < MIN_LINE_COUNT || remainingChars <= 0) continue;
      const fields = Array.from({ length: fieldCount }, (_, index) => describeField(rows, index, mayBeFailure));
      const text = fields.map((field) => field.text).join('');
      if (text.length > MAX_TEMPLATE_CHARS || !/[\p{L}\d]/u.test(text)) continue;
      templates.push({ lineCount: rows.length, fields });
      remainingChars -= text.length;
    }
  }
  remainingChars = budget * BUDGET_RATIOS.values;
  const listableFields = templates
    .flatMap(({ fields }) => fields)
    .filter((field): field is Required<Field> => field.valueList !== undefined);
  for (const field of listableFields.sort((a, b) => a.valueList.length - b.valueList.length)) {
    remainingChars -= field.valueList.length;
    if (remainingChars >= 0) field.text = field.valueList;
  }
  const lines = templates.map(({ lineCount, fields }) => `[${lineCount}×] ${fields.map(({ text }) => text).join('')}`);
  return lines.length > 0 ? [HEADING, ...lines] : [];
}
