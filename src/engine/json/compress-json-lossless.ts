// Lossless JSON compression: minifies, encodes arrays of objects as records, and compresses the text inside strings.
import type { RenderContext } from '../format.ts';
import { isString, type JsonNode, printObject } from './parse-json.ts';
import { getTableColumns, isRecordArray, parseRecords, printColumnsMember, printRecords, printRow } from './records.ts';

const MIN_NODE_CHARS = 400;
/**
 * The saving that the record encoding needs to offset its note and its being less familiar to the model than plain
 * JSON.
 */
const MIN_RECORD_SAVING = { ratio: 0.15, minChars: 200 };

/** Compresses the content of the string `node` and returns it as a JSON string. */
export function compressJsonString(node: JsonNode, context: RenderContext): string {
  const text: string = JSON.parse(node.text);
  const compressed = context.compressNested(text);
  return compressed === text ? node.text : JSON.stringify(compressed);
}

export function compressJsonLossless(node: JsonNode, context: RenderContext): string {
  if (node.text.length < MIN_NODE_CHARS) return node.text;
  if (isString(node)) return compressJsonString(node, context);
  const { keys, values } = node;
  if (!values) return node.text;
  const renderLeaf = (value: JsonNode) => compressJsonLossless(value, context);
  if (keys) return printObject(keys, values.map(renderLeaf));
  if (!isRecordArray(values) || !context.isTransformEnabled('records')) return `[${values.map(renderLeaf).join(',')}]`;

  const records = parseRecords(values, context, renderLeaf);
  const table = getTableColumns(records, values.length);
  const savedChars = records.fields.reduce((sum, field) => {
    const charsPerRecord = field.isFactoredOut
      ? field.path.length + (field.nodes[0] as JsonNode).text.length
      : table
        ? field.path.length
        : -3;
    return sum + (charsPerRecord + 3 + (field.prefixLength ?? 0)) * (field.recordIndexes.length - 1);
  }, 0);
  if (savedChars < Math.max(MIN_RECORD_SAVING.minChars, node.text.length * MIN_RECORD_SAVING.ratio)) {
    return `[${values.map(renderLeaf).join(',')}]`;
  }
  const rows = values
    .map((_, index) => (table ? printRow(table, index, renderLeaf) : records.printRecord(index, renderLeaf)))
    .join(',\n');
  const rowMembers = table ? [printColumnsMember(table), `"@rows":[\n${rows}]`] : [`"@records":[\n${rows}]`];
  return printRecords([...records.sharedMembers, ...rowMembers], context);
}
