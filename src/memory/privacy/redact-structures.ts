// Redacts secrets whose label is not adjacent to them: table cells, values on a later line, and the data of a Kubernetes Secret.
import { CODE_EXPRESSION, PLACEHOLDER, REDACTED } from './redacted.ts';
import { hasSecretKeyword, isSecretName } from './secret-names.ts';

const CELL_DELIMITERS = ['|', '│', '\t', ','];
const HORIZONTAL_RULE = /^[\s|:+=─-╿-]+$/;
const LABEL_CELL = /^[\s*`"]{0,40}[\w./-]{1,80}(?: [\w./-]{1,40}){0,2}[\s*`":]{0,80}$/;
/** More words than this form a description, as in a table of settings. */
const MAX_VALUE_WORDS = 2;
const [MAX_LINE_CHARS, MAX_LABEL_CHARS] = [2000, 120];

const isSecretLabel = (cell = '') => LABEL_CELL.test(cell) && isSecretName(cell);

const isLiteralValue = (value: string | undefined): value is string =>
  value !== undefined && /\w/.test(value) && !PLACEHOLDER.test(value) && !CODE_EXPRESSION.test(value);

function redactCell(cell: string): string {
  const value = cell.trim();
  const isDescription = !value.startsWith('`') && value.split(' ').length > MAX_VALUE_WORDS;
  return isLiteralValue(value) && !isDescription && !/^(?:yes|no|required|optional)$/i.test(value)
    ? cell.replace(value, REDACTED)
    : cell;
}

/** Redacts the cells below a secret's label in a header row, and the cell after such a label in any other row. */
export function redactTableCells(lines: string[]): string[] {
  let header: { delimiter: string; isSecretColumn: boolean[] } | undefined;
  const redactRow = (line: string, index: number) => {
    if (HORIZONTAL_RULE.test(line)) return line;
    if (header && !line.includes(header.delimiter)) header = undefined;
    const delimiter = header?.delimiter ?? CELL_DELIMITERS.find((candidate) => line.includes(candidate));
    if (!delimiter || line.length > MAX_LINE_CHARS) return line;
    const cells = line.split(delimiter);
    const isDrawn = delimiter === '|' || delimiter === '│';
    const isHeader = isDrawn
      ? HORIZONTAL_RULE.test(lines[index + 1] ?? '')
      : cells.every((cell) => /^"?[a-z][\w ]*"?\r?$/i.test(cell));
    if (!header && isHeader) {
      header = { delimiter, isSecretColumn: cells.map(isSecretLabel) };
      return line;
    }
    const hasRowLabels = isDrawn && (header !== undefined || line.trimStart().startsWith(delimiter));
    const isSecretCell = (column: number) =>
      (cells.length === header?.isSecretColumn.length && header.isSecretColumn[column]) ||
      (hasRowLabels && isSecretLabel(cells[column - 1]) && !header?.isSecretColumn[column - 1]);
    return cells.map((cell, column) => (isSecretCell(column) ? redactCell(cell) : cell)).join(delimiter);
  };
  return lines.map(redactRow);
}

const COLUMN_GAP = /( {2,})/;
const ALIGNED_HEADER = /^[A-Z][A-Z_-]*(?: +[A-Z][A-Z_-]*)+ *\r?$/;

/** Redacts the cells below a secret's label in a listing with an upper-case header and columns aligned by spaces. */
export function redactAlignedColumns(lines: string[]): string[] {
  let isSecretColumn: boolean[] = [];
  return lines.map((line) => {
    const cells = line.trimEnd().split(COLUMN_GAP);
    if (cells.length > 1 && line.length <= MAX_LINE_CHARS && ALIGNED_HEADER.test(line)) {
      isSecretColumn = cells.map((cell) => cell !== 'PASS' && isSecretLabel(cell));
      return line;
    }
    if (cells.length !== isSecretColumn.length) isSecretColumn = [];
    return isSecretColumn.includes(true)
      ? cells.map((cell, column) => (isSecretColumn[column] ? redactCell(cell) : cell)).join('')
      : line;
  });
}

/** `Password:`, `the password for staging is:`, or YAML's `password: |`. */
const TRAILING_LABEL = /([\w.-]{1,60}(?: key)?)(?: for [\w .@-]{1,40}?)?(?: is)?["*`]{0,3}:[*`]{0,3}(?: [|>]-?)?$/i;
/** `## Password` or `**API key**`. A lone word in lower case is more likely a file name, and `PASS` a test result. */
const HEADING = /^(?:#{1,6} |\*\*|(?!PASS$)(?=[A-Z]))([\w-]{1,40}(?: [\w-]{1,40})?)\**$/;
const LONE_VALUE = /^(?:[->] )?(".+"|'.+'|`.+`|[^\s`]{3,})(?<![:{(;,]),?$/;
/** A row of a listing with two aligned columns. */
const ALIGNED_PAIR = /^([\w./-]{1,80})(?: {2,}|\t)(\S+)$/;

/** Redacts a value that is alone on the line after its label, possibly in a code fence, or is aligned with its label. */
export function redactDetachedValues(lines: string[]): string[] {
  let followsLabel = false;
  return lines.map((line) => {
    const text = line.trim();
    if (text === '' || text.startsWith('```')) return line;
    let value = followsLabel ? LONE_VALUE.exec(text)?.[1] : undefined;
    followsLabel = false;
    if (!isLiteralValue(value) && text.length <= MAX_LINE_CHARS && hasSecretKeyword(text)) {
      const [, name = '', alignedValue] = ALIGNED_PAIR.exec(text) ?? [];
      const label = text.slice(-MAX_LABEL_CHARS).includes(':')
        ? TRAILING_LABEL.exec(text.slice(-MAX_LABEL_CHARS))
        : HEADING.exec(text);
      followsLabel = label !== null && isSecretName(label[1] ?? '');
      if (name && name !== 'PASS' && isSecretName(name)) value = alignedValue;
    }
    return isLiteralValue(value)
      ? line.slice(0, line.lastIndexOf(value)) + REDACTED + line.slice(line.lastIndexOf(value) + value.length)
      : line;
  });
}

const SECRET_MANIFEST = /\bkind"?: "?Secret\b/;
/** A `data` or `stringData` mapping, as YAML lines indented below their key or as a JSON object. */
const DATA_MAPPING = /^( *)(?:stringD|d)ata:\r?\n(?:\1 .*(?:\r?\n|$))+|"(?:stringD|d)ata": ?\{[^{}]*\}/gm;

export function redactSecretManifests(text: string): string {
  if (!text.includes('Secret') || !SECRET_MANIFEST.test(text)) return text;
  return text.replaceAll(DATA_MAPPING, (mapping) =>
    mapping.startsWith('"')
      ? mapping.replaceAll(/(": ?)"(?:[^"\\]|\\.)*"/g, `$1"${REDACTED}"`)
      : mapping.replaceAll(/(\n +(?:[\w.-]+: )?)\S.*/g, `$1${REDACTED}`),
  );
}
