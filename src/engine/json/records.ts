// The record encoding for an array of objects. Constant fields are written once, as are URL templates derived from
// another field.
import type { RenderContext } from '../format.ts';
import { findCommonDirectory } from '../text/find-common-directory.ts';
import { isObject, type JsonNode, type JsonObject, stripQuotes } from './parse-json.ts';

const URL_START = /^"\w+:\/\//;
const MIN_PREFIX_CHARS = 24;
const MIN_RECORDS = 3;
const MAX_DERIVED_FIELDS = 60;
const MAX_SOURCE_FIELDS = 120;
/** With more columns than this, the model loses track of which value belongs to which column. */
const MAX_TABLE_COLUMNS = 12;
const NOTES_BY_KEY = {
  '"@same"': 'each record also has the @same fields',
  '"@derived"': '@derived fields follow from the <field> named',
  '"@prefix"': "@prefix goes before that field's values",
  '"@rows"': 'records as @rows',
};

/** A key that the record encoding uses. In the input, it would read as part of the encoding. */
export const RESERVED_KEY = /"@(?:same|derived|prefix|columns|rows|records)"\s*:/;

/**
 * The leaf values at one dotted path, across the records that have it. A leaf is any value except a non-empty object.
 */
export interface Field {
  path: string;
  recordIndexes: number[];
  nodes: JsonNode[];
  /** True if the field is written once for all records instead of in each. */
  isFactoredOut?: boolean;
  /** The length of the common prefix that is removed from each value. */
  prefixLength?: number;
}

interface PathNode {
  path: string;
  children: Map<string, PathNode>;
  field?: Field;
}

export interface RecordSet {
  fields: Field[];
  /** The JSON members that describe the factored-out fields; empty if there are none. */
  sharedMembers: string[];
  /** Prints the record at `index` without its factored-out fields. */
  printRecord(index: number, renderLeaf: (node: JsonNode) => string): string;
}

export const isRecordArray = (items: JsonNode[]): items is JsonObject[] =>
  items.length >= MIN_RECORDS && items.every(isObject);

const hasMembers = (node: JsonNode): node is JsonObject => isObject(node) && node.keys.length > 0;

function collectFields(node: JsonObject, pathNode: PathNode, recordIndex: number, fields: Field[]): void {
  for (let index = 0; index < node.keys.length; index++) {
    const [key, value] = [node.keys[index] as string, node.values[index] as JsonNode];
    let child = pathNode.children.get(key);
    if (!child) {
      child = { path: `${pathNode.path}${stripQuotes(key).replaceAll('.', '\\\\.')}.`, children: new Map() };
      pathNode.children.set(key, child);
    }
    if (hasMembers(value)) {
      collectFields(value, child, recordIndex, fields);
      continue;
    }
    if (!child.field) {
      child.field = { path: child.path.slice(0, -1), recordIndexes: [], nodes: [] };
      fields.push(child.field);
    }
    child.field.recordIndexes.push(recordIndex);
    child.field.nodes.push(value);
  }
}

function printPathNode(
  node: JsonObject,
  pathNode: PathNode,
  renderLeaf: (node: JsonNode, field: Field) => string | undefined,
): string {
  let members = '';
  for (let index = 0; index < node.keys.length; index++) {
    const [key, value] = [node.keys[index] as string, node.values[index] as JsonNode];
    const child = pathNode.children.get(key) as PathNode;
    const text = hasMembers(value) ? printPathNode(value, child, renderLeaf) : renderLeaf(value, child.field as Field);
    if (text) members += `${members ? ',' : ''}${key}:${text}`;
  }
  return members && `{${members}}`;
}

/** Finds the shortest template that derives `target` from one of `sources` in every record. */
function findUrlTemplate(target: Field, sources: Field[]): string | undefined {
  const firstText = (target.nodes[0] as JsonNode).text;
  if (firstText.includes('<')) return undefined;
  let best: string | undefined;
  for (const { path, nodes, isFactoredOut } of sources) {
    const value = stripQuotes((nodes[0] as JsonNode).text);
    if (isFactoredOut || nodes === target.nodes || !value || !firstText.includes(value)) continue;
    for (const offset of new Set([firstText.lastIndexOf(value), firstText.indexOf(value)])) {
      const [before, after] = [firstText.slice(0, offset), firstText.slice(offset + value.length)];
      if (best && before.length + after.length + path.length + 2 >= best.length) continue;
      if (!before || !after || before.endsWith('\\')) continue;
      const matchesAllRecords = target.nodes.every(
        ({ text }, rowIndex) => text === before + stripQuotes((nodes[rowIndex] as JsonNode).text) + after,
      );
      if (matchesAllRecords) best = `${before}<${path}>${after}`;
    }
  }
  return best;
}

function factorDerivedFields(completeFields: Field[]): string[] {
  const sources = completeFields
    .filter(({ nodes, isFactoredOut }) => !isFactoredOut && !nodes[0]?.values)
    .slice(0, MAX_SOURCE_FIELDS);
  const urlFields = sources.filter(({ nodes }) => URL_START.test(nodes[0]?.text ?? '')).slice(0, MAX_DERIVED_FIELDS);
  const nonUrlFields = sources.filter((field) => !urlFields.includes(field));
  return urlFields.flatMap((target, index) => {
    const template = findUrlTemplate(target, [...nonUrlFields, ...urlFields.slice(0, index)]);
    target.isFactoredOut = template !== undefined;
    return template ? `"${target.path}":${template}` : [];
  });
}

/** Factors out the directory prefix that all URLs of a field share. */
function factorUrlPrefixes(fields: Field[]): string[] {
  return fields.flatMap((field) => {
    if (field.isFactoredOut || !field.nodes.every(({ text }) => URL_START.test(text))) return [];
    const prefix = findCommonDirectory(field.nodes.map(({ text }) => text));
    if (prefix.length < MIN_PREFIX_CHARS || !prefix.endsWith('/')) return [];
    field.prefixLength = prefix.length;
    return `"${field.path}":${prefix}"`;
  });
}

const printCell = (node: JsonNode, { prefixLength }: Field, renderLeaf: (node: JsonNode) => string) =>
  prefixLength ? `"${node.text.slice(prefixLength)}` : renderLeaf(node);

export function parseRecords(
  items: JsonObject[],
  context: RenderContext,
  renderLeaf: (node: JsonNode) => string,
): RecordSet {
  const root: PathNode = { path: '', children: new Map() };
  const fields: Field[] = [];
  for (const [index, item] of items.entries()) collectFields(item, root, index, fields);
  const sharedMembers: string[] = [];
  if (context.isTransformEnabled('records')) {
    const completeFields = fields.filter(({ recordIndexes }) => recordIndexes.length === items.length);
    for (const field of completeFields)
      field.isFactoredOut = field.nodes.every(({ text }) => text === field.nodes[0]?.text);
    const constantFields = printPathNode(items[0] as JsonObject, root, (node, { isFactoredOut }) =>
      isFactoredOut ? renderLeaf(node) : undefined,
    );
    if (constantFields) sharedMembers.push(`"@same":${constantFields}`);
    const derived = context.parsedQuery.requestsLinks ? [] : factorDerivedFields(completeFields);
    if (derived.length > 0) sharedMembers.push(`"@derived":{${derived.join(',')}}`);
    const prefixes = context.parsedQuery.requestsLinks ? [] : factorUrlPrefixes(fields);
    if (prefixes.length > 0) sharedMembers.push(`"@prefix":{${prefixes.join(',')}}`);
  }
  return {
    fields,
    sharedMembers,
    printRecord: (index, renderRecordLeaf) =>
      printPathNode(items[index] as JsonObject, root, (node, field) =>
        field.isFactoredOut ? undefined : printCell(node, field, renderRecordLeaf),
      ) || '{}',
  };
}

export function printRecords(members: string[], context: RenderContext): string {
  for (const [key, note] of Object.entries(NOTES_BY_KEY))
    if (members.some((member) => member.startsWith(key))) context.recordTransform('records', note);
  return `{${members.join(',')}}`;
}

/**
 * Returns the remaining fields as table columns, if every record has all of them and there are at most
 * `MAX_TABLE_COLUMNS`.
 */
export function getTableColumns({ fields }: RecordSet, recordCount: number): Field[] | undefined {
  const remainingFields = fields.filter(({ isFactoredOut }) => !isFactoredOut);
  const isTabular =
    remainingFields.length > 0 &&
    remainingFields.length <= MAX_TABLE_COLUMNS &&
    remainingFields.every(({ recordIndexes }) => recordIndexes.length === recordCount);
  return isTabular ? remainingFields : undefined;
}

export const printColumnsMember = (table: Field[]): string =>
  `"@columns":[${table.map(({ path }) => `"${path}"`).join(',')}]`;

export const printRow = (table: Field[], index: number, renderLeaf: (node: JsonNode) => string): string =>
  `[${table.map((field) => printCell(field.nodes[index] as JsonNode, field, renderLeaf)).join(',')}]`;
