// One decoder for each lossless transform. Each uses only the replacement and what its note says, as the model must, and
// shares no code with the encoder.
import { decode as decodeToon } from '@toon-format/toon';

/** Splits a replacement into its note and its lines. */
export function splitNote(text) {
  const [, note = '', body] = /^(?:\[caveman: (.*)\]\n)?([\s\S]*)$/.exec(text);
  return { note, body, lines: body.split('\n') };
}

export function decodeLines(text) {
  const { note, lines } = splitNote(text);
  if (!note) return text;
  const decoded = [];
  let [prefix, remainingCount] = ['', 0];
  for (const line of lines) {
    const prefixMatch = /^\[next (\d+) lines start "([\s\S]*)"\]$/.exec(line);
    const duplicateMatch = /^\[line above ×(\d+) in all\]$/.exec(line);
    if (prefixMatch) [remainingCount, prefix] = [Number(prefixMatch[1]), prefixMatch[2]];
    else if (duplicateMatch) decoded.push(...Array(duplicateMatch[1] - 1).fill(decoded.at(-1)));
    else decoded.push((remainingCount-- > 0 ? prefix : '') + line);
  }
  return decoded.join('\n');
}

export function decodePaths(text) {
  const { note, lines } = splitNote(text);
  if (!note) return text;
  const root = /; \.\.\.\/ is (.*)/.exec(note)?.[1];
  return lines
    .map((line) => (root ? line.replace('.../', () => root) : line))
    .flatMap((line) => {
      const [, start, names] = /^(.*[/\\]): (.*)$/.exec(line) ?? [];
      return names?.split(' ').map((name) => start + name) ?? line;
    })
    .join('\n');
}

export function decodeNames(text) {
  const { note, lines } = splitNote(text);
  return note ? lines.flatMap((line) => (line[0] === '"' ? line.slice(1, -1) : line.split(' '))).join('\n') : text;
}

export function decodeHits(text) {
  const { note, lines } = splitNote(text);
  if (!note) return text;
  const root = /, under ([^,]*)/.exec(note)?.[1] ?? '';
  const isNumbered = !note.includes('added space');
  const hitPattern = isNumbered ? /^\d+([:-])/ : /^ /;
  const restoreHit = (file, hit) => root + file + (isNumbered ? hitPattern.exec(hit)[1] + hit : `:${hit.slice(1)}`);
  let heading;
  return lines
    .flatMap((line, index) => {
      if (heading && hitPattern.test(line)) return restoreHit(heading, line);
      if (line === '--') return line;
      const [, file, hit] = /^([^:]*\.\w+):(.*)$/.exec(line) ?? [];
      heading = file && !hit && hitPattern.test(lines[index + 1] ?? '') ? file : undefined;
      if (heading) return [];
      return file && hitPattern.test(hit) ? restoreHit(file, hit) : line;
    })
    .join('\n');
}

/** Returns the cells of each row. A row that was left as printed is returned as a string. */
export function decodeTable(text, columnCount, hasBorder) {
  const { lines } = splitNote(text);
  const rows = lines.filter((line) => line !== '---');
  const delimiter = rows[0].includes('│') ? '│' : '|';
  return rows.map((line) => {
    const cells = hasBorder ? line.split(delimiter).slice(1, -1) : line.split(delimiter);
    return cells.length === columnCount ? cells : line;
  });
}

/** Returns the name of each node with those of its ancestors. */
export function decodeTree(text) {
  const ancestors = [];
  return splitNote(text).lines.map((line) => {
    const indentation = line.length - line.trimStart().length;
    while (ancestors.at(-1)?.indentation >= indentation) ancestors.pop();
    ancestors.push({ indentation, name: line.trimStart() });
    return ancestors.map(({ name }) => name);
  });
}

const splitFieldPath = (path) => path.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
const getField = (record, path) => splitFieldPath(path).reduce((value, key) => value?.[key], record);

function setField(record, path, value) {
  const keys = splitFieldPath(path);
  const lastKey = keys.pop();
  keys.reduce((object, key) => (object[key] ??= {}), record)[lastKey] = value;
  return record;
}

const isPlainObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function mergeFields(record, sharedFields) {
  for (const [key, value] of Object.entries(sharedFields))
    record[key] = isPlainObject(record[key]) ? mergeFields(record[key], value) : structuredClone(value);
  return record;
}

function decodeRecords(_key, value) {
  if (!value?.['@rows'] && !value?.['@records']) return value;
  const records =
    value['@records'] ??
    value['@rows'].map((row) =>
      row.reduce((record, cell, index) => setField(record, value['@columns'][index], cell), {}),
    );
  for (const record of records) {
    mergeFields(record, value['@same'] ?? {});
    for (const [path, prefix] of Object.entries(value['@prefix'] ?? {}))
      if (getField(record, path) !== undefined) setField(record, path, prefix + getField(record, path));
    for (const [path, template] of Object.entries(value['@derived'] ?? {}))
      setField(
        record,
        path,
        template.replace(/<(.*)>/, (_, sourcePath) => getField(record, sourcePath)),
      );
  }
  return records;
}

function resolveJsonReferences(node, root) {
  const path = typeof node === 'string' && /^\[caveman: same as (.*)\]$/.exec(node)?.[1];
  if (path) {
    const steps = path.matchAll(/\['(.*?)'\]|\[(\d+)\]|\.([^.[]+)/g);
    return resolveJsonReferences(
      steps.reduce((value, step) => value[step[1] ?? step[2] ?? step[3]], root),
      root,
    );
  }
  if (Array.isArray(node)) return node.map((item) => resolveJsonReferences(item, root));
  if (!isPlainObject(node)) return node;
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, resolveJsonReferences(value, root)]));
}

/** Returns the JSON value. */
export function decodeJson(text) {
  const { note, body } = splitNote(text);
  if (note.includes('JSON as TOON')) return decodeToon(body);
  const json = note.includes('between """ lines')
    ? body.replace(/"""\n([\s\S]*?)\n"""/g, (_, content) => JSON.stringify(content))
    : body;
  const root = JSON.parse(json, /@(?:rows|same|derived|prefix)/.test(note) ? decodeRecords : undefined);
  return resolveJsonReferences(root, root);
}

export function decodeStackFrames(text) {
  const lines = decodeLines(text).split('\n');
  const sequences = new Map();
  return lines
    .flatMap((line, index) => {
      const [, number, lineCount] = /^\[frames #(\d+)(?:: next (\d+) lines| again)\]$/.exec(line) ?? [];
      if (!number || !splitNote(text).note.includes('stack frames')) return line;
      if (!lineCount) return sequences.get(number);
      sequences.set(number, lines.slice(index + 1, index + 1 + Number(lineCount)));
      return [];
    })
    .join('\n');
}

/** Returns the original lines, in the order of their groups. */
export function decodeDiagnostics(text) {
  let [message, remainingCount] = ['', 0];
  return decodeStackFrames(text)
    .split('\n')
    .flatMap((line) => {
      const heading = /^(.*) \[at (\d+) locations:\]$/.exec(line);
      if (heading) [message, remainingCount] = [heading[1], Number(heading[2])];
      if (heading || remainingCount === 0) return heading ? [] : line;
      const [, path, separator, positionList, scope] =
        /^ {2}(?:(\S+?)(:(?=\d)|(?=\()))??([\d:(), ]+)(?: ([A-Z].*))?$/.exec(line);
      const positions = positionList.split(' ');
      remainingCount -= positions.length;
      const diagnostics = positions.map((position) =>
        path ? `${path}${separator}${position}: ${message}` : `  ${position}  ${message}`,
      );
      return scope ? [`${path}: ${scope}:`, ...diagnostics] : diagnostics;
    });
}
