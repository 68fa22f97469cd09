// Lossy JSON compression. The output is valid JSON: each omission marker is a string or a key in place of the omitted
// members.
import type { RenderContext } from '../format.ts';
import { containsCode } from '../protect/contains-code.ts';
import { formatLineRange, formatOmissionMarker, OMISSION_MARKER_START } from '../render/markers.ts';
import { joinShortLabels, renderChunks, summarizeSeverity } from '../render/render-chunks.ts';
import { addCell, type Chunk, type Column } from '../select/chunk.ts';
import { extractLogTemplates } from '../select/extract-log-templates.ts';
import { findSums } from '../select/find-sums.ts';
import { describeColumns, profileColumns } from '../select/profile-columns.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { classifySeverity } from '../select/severity.ts';
import { getLinePrefix } from '../source-text.ts';
import { findSplitOffset } from '../text/truncate-line.ts';
import type { LineRange } from '../types.ts';
import { compressJsonLossless, compressJsonString } from './compress-json-lossless.ts';
import type { LineLocator } from './create-line-locator.ts';
import { isObject, isString, JSON_STRING, type JsonNode, printObject, stripQuotes } from './parse-json.ts';
import {
  type Field,
  getTableColumns,
  isRecordArray,
  parseRecords,
  printColumnsMember,
  printRecords,
  printRow,
} from './records.ts';

interface JsonRenderContext extends RenderContext {
  locateLines?: LineLocator;
}

const MIN_BUDGET_CHARS = 600;
/** An object with this many members of one kind is treated as a map rather than a single record. */
const MIN_MAP_SIZE = { objects: 10, scalars: 40 };
const MAX_TUPLE_LENGTH = 4;
const MAX_LABEL_CHARS = 70;
const SEVERITY_SCAN_CHARS = 2000;
const MAX_STATUS_CHARS = 60;
const LABEL_KEY_PATTERNS = [
  /^(?:name|title|subject|label|summary|full_?name|display_?name|filename|path)$/i,
  /^(?:number|key|id)$/i,
];
const FALLBACK_LABEL_KEY = /(?:name|title|id)$/i;
const MESSAGE_KEY = /^(?:msg|message|event|reason|type|kind)$/i;

/**
 * Masks long strings, so that a record's severity comes from its status fields and not from a description that mentions
 * errors.
 */
const maskLongString = (string: string) => (string.length > MAX_STATUS_CHARS ? '"…"' : string);

function isMap({ values = [] }: JsonNode): boolean {
  const objectCount = values.filter((value) => value.values).length;
  return objectCount >= values.length * 0.9
    ? objectCount >= MIN_MAP_SIZE.objects
    : objectCount === 0 && values.length >= MIN_MAP_SIZE.scalars;
}

/**
 * Returns the per-member budget by max-min fair allocation: small members fit in full, and large ones split the
 * remainder equally.
 */
function computeMemberBudget(values: JsonNode[], budget: number): number {
  let remainingBudget = budget;
  const sizes = values.map(({ text }) => text.length).sort((a, b) => a - b);
  for (const [index, size] of sizes.entries()) {
    if (size > remainingBudget / (sizes.length - index))
      return Math.max(MIN_BUDGET_CHARS, remainingBudget / (sizes.length - index));
    remainingBudget -= size;
  }
  return budget;
}

function extractColumns(fields: Field[]): Iterable<Column> {
  const columns = new Map<string, Column>();
  const addNodeCells = (name: string, chunkIndex: number, { text, keys, values }: JsonNode) => {
    if (!values) addCell(columns, name, chunkIndex, stripQuotes(text));
    else if (keys)
      for (const [index, key] of keys.entries())
        addNodeCells(`${name}.${stripQuotes(key)}`, chunkIndex, values[index] as JsonNode);
    else if (values.length <= MAX_TUPLE_LENGTH)
      for (const [index, value] of values.entries())
        addNodeCells(`${name}[${value.values ? '' : index}]`, chunkIndex, value);
  };
  for (const { path, recordIndexes, nodes, isFactoredOut } of fields) {
    if (isFactoredOut) continue;
    if (nodes.some(({ values }) => values))
      for (const [index, node] of nodes.entries()) addNodeCells(path, recordIndexes[index] as number, node);
    else
      columns.set(path, {
        name: path,
        chunkIndexes: recordIndexes,
        values: nodes.map(({ text }) => stripQuotes(text)),
      });
  }
  return columns.values();
}

/** Finds the fields that identify records in an omission marker. */
function findLabelFields(fields: Field[], recordCount: number): Field[] {
  const distinctFields = fields.filter(
    ({ nodes, isFactoredOut }) =>
      !isFactoredOut && nodes.length === recordCount && !nodes[0]?.values && nodes[0]?.text !== nodes[1]?.text,
  );
  const labelFields = LABEL_KEY_PATTERNS.flatMap(
    (pattern) => distinctFields.find(({ path }) => pattern.test(path)) ?? [],
  ).reverse();
  return labelFields.length > 0
    ? labelFields
    : distinctFields.filter(({ path }) => FALLBACK_LABEL_KEY.test(path)).slice(0, 1);
}

function formatShortLabel(text: string): string {
  const value = text.includes('\\') && text[0] === '"' ? (JSON.parse(text) as string) : stripQuotes(text);
  return value.length > MAX_LABEL_CHARS ? `${value.slice(0, findSplitOffset(value, MAX_LABEL_CHARS))}…` : value;
}

/** Log records share a template if their message and level do. Returns undefined for other records. */
function extractRecordTemplates(fields: Field[], recordCount: number): string[] | undefined {
  const messageFields = fields.filter(({ path }) => MESSAGE_KEY.test(path));
  const levelField = fields.find(({ path }) => /^(?:level|severity|levelname|lvl)$/i.test(path));
  if (!levelField) return undefined;
  const lines: string[] = Array(recordCount).fill('');
  for (const { recordIndexes, nodes } of messageFields) {
    for (const [index, { text }] of nodes.entries()) {
      lines[recordIndexes[index] as number] += ` ${getLinePrefix(stripQuotes(text))}`;
    }
  }
  const templates = extractLogTemplates(lines);
  for (const [index, { text }] of levelField.nodes.entries())
    templates[levelField.recordIndexes[index] as number] += text;
  return templates;
}

function compressCollection(
  { keys, values = [], startLineIndex }: JsonNode,
  context: JsonRenderContext,
  budget: number,
): string {
  const leafBudget = Math.max(MIN_BUDGET_CHARS, budget / Math.min(values.length, 5));
  const baseContext = context.withoutQuery();
  // A member may be rendered several times and only one form used, so its own omissions get no line range.
  const leafContext = { ...context, locateLines: undefined };
  const renderLeaf = (node: JsonNode) => compressJsonLossy(node, leafContext, leafBudget);
  const renderBaseLeaf = (node: JsonNode) => compressJsonLossy(node, baseContext, leafBudget);
  const records = isRecordArray(values)
    ? parseRecords(values, keys ? { ...context, isTransformEnabled: () => false } : context, renderLeaf)
    : undefined;
  const table =
    records && !keys && context.isTransformEnabled('records') ? getTableColumns(records, values.length) : undefined;
  const fields = records?.fields ?? [{ path: 'value', recordIndexes: [...values.keys()], nodes: values }];
  const labelFields = findLabelFields(fields, values.length);
  const templates = extractRecordTemplates(fields, values.length);
  const chunks = values.map((value, index): Chunk => {
    const keyText = keys ? `${keys[index]}:` : '';
    const renderValue = (render: typeof renderLeaf) =>
      table ? printRow(table, index, render) : records ? records.printRecord(index, render) : render(value);
    const valueText = renderValue(renderBaseLeaf);
    const labels = keys
      ? [keys[index] as string]
      : templates
        ? []
        : labelFields.map(({ nodes }) => (nodes[index] as JsonNode).text);
    return {
      text: keyText + valueText,
      renderForQuery: valueText.includes(OMISSION_MARKER_START) ? () => keyText + renderValue(renderLeaf) : undefined,
      start: index,
      end: index + 1,
      template: templates?.[index],
      severity: classifySeverity(
        templates
          ? valueText.slice(0, SEVERITY_SCAN_CHARS)
          : valueText.slice(0, SEVERITY_SCAN_CHARS).replace(JSON_STRING, maskLongString),
      ),
      isPinned: containsCode(value),
      shortLabel: labels.map(formatShortLabel).join(' ') || undefined,
    };
  });
  const profiles = profileColumns(extractColumns(fields));
  const selection = selectChunks(chunks, {
    budget,
    parsedQuery: context.parsedQuery,
    profiles,
    includeMinorityTemplates: templates !== undefined,
  });
  const renderOmission = (omitted: Chunk[], includeLabels: boolean) => {
    const [start, end] = [(omitted[0] as Chunk).start, (omitted.at(-1) as Chunk).start];
    const lineRange =
      startLineIndex === undefined
        ? undefined
        : formatLineRange(context.firstLine, startLineIndex + start, startLineIndex + end + 1);
    const location = lineRange ?? (start === end ? `#${start}` : `#${start}-${end}`);
    const marker = JSON.stringify(
      formatOmissionMarker(
        omitted.length,
        keys ? 'key' : 'item',
        summarizeSeverity(omitted),
        location,
        includeLabels ? joinShortLabels(omitted) : '',
      ),
    );
    return keys ? `${marker}:"…"` : marker;
  };
  const locateOmission = (omitted: Chunk[]): LineRange | undefined => {
    const [first, last] = [(omitted[0] as Chunk).start, (omitted.at(-1) as Chunk).start];
    if (startLineIndex !== undefined) return [startLineIndex + first, startLineIndex + last + 1];
    return context.locateLines?.(values[first] as JsonNode, values[last] as JsonNode, keys?.[first]);
  };
  const members = renderChunks(chunks, selection, context, { renderOmission, locateOmission });
  // The range of a field that includes its own total would be misread.
  const describedProfiles = profiles.filter(({ readings }) => readings.flatMap(findSums).length === 0);
  const summary = selection.levels.includes(0) ? describeColumns(describedProfiles, values.length, budget / 8) : '';
  const summaryMembers = summary ? [`"@all ${values.length}":${JSON.stringify(summary)}`] : [];
  if (keys) return `{${[...summaryMembers, ...members].join(',')}}`;
  const arrayText = `[${members.join(records ? ',\n' : ',')}]`;
  if (!records || (!table && records.sharedMembers.length + summaryMembers.length === 0)) return arrayText;
  return printRecords(
    [
      ...records.sharedMembers,
      ...summaryMembers,
      ...(table ? [printColumnsMember(table), `"@rows":${arrayText}`] : [`"@records":${arrayText}`]),
    ],
    context,
  );
}

export function compressJsonLossy(node: JsonNode, context: JsonRenderContext, budget: number): string {
  if (node.text.length <= budget && !node.values) return node.text;
  if (node.text.length <= budget) return compressJsonLossless(node, { ...context, compressNested: (text) => text });
  if (isString(node)) return compressJsonString(node, context);
  if (!node.values) return node.text;
  if (isObject(node) ? isMap(node) : node.values.length > 2) return compressCollection(node, context, budget);
  const memberBudget = computeMemberBudget(node.values, budget);
  const values = node.values.map((value) => compressJsonLossy(value, context, memberBudget));
  return node.keys ? printObject(node.keys, values) : `[${values.join(',')}]`;
}
