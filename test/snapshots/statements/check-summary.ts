// Checks a column summary against the cells of the original, with its own parsers for numbers, sizes and dates.

const SIZE_UNITS = ['', 'K', 'M', 'G'];
const NOTATIONS = [
  (value) => (/^-?\d[\d,'’\s]*(\.\d+)?(e-?\d+)?$/.test(value) ? Number(value.replace(/[,'’\s]/g, '')) : Number.NaN),
  (value) =>
    /^-?\d+([.\s]\d{3})*(,\d+)?$/.test(value) ? Number(value.replace(/[.\s]/g, '').replace(',', '.')) : Number.NaN,
  (value) =>
    /^[\d.]+[KMG]?$/.test(value)
      ? Number.parseFloat(value) * 1024 ** SIZE_UNITS.indexOf(value.replace(/[\d.]/g, ''))
      : Number.NaN,
  (value) => (/^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value) : Number.NaN),
  (value) =>
    /^\d+\.(0|[1-9]\d*)$/.test(value)
      ? value.split('.').reduce((key, part) => key * 1e6 + Number(part), 0)
      : Number.NaN,
  (value) =>
    /^\d+(:\d\d)+$/.test(value) ? value.split(':').reduce((key, part) => key * 60 + Number(part), 0) : Number.NaN,
];

/** Returns true if some notation fits exactly `count` of `values`, and gives them the range from `min` to `max`. */
function hasRange(values, count, min, max) {
  return NOTATIONS.some((parseValue) => {
    const numbers = values.map(parseValue).filter((number) => !Number.isNaN(number));
    return (
      numbers.length === count && Math.min(...numbers) === parseValue(min) && Math.max(...numbers) === parseValue(max)
    );
  });
}

function checkColumn(description, values, check) {
  const [, numberCount, min, max, rest = description] =
    /^(\d+) values(?: from (.*?) to (.*?))?, and (.*)$/.exec(description) ?? [];
  const valueCounts = [...rest.matchAll(/(.*?) ×(\d+)(?:, |$)/g)];
  if (!numberCount && valueCounts.length === 0)
    return check('range', hasRange(values, values.length, ...description.split(' to ')), description);
  let total = Number(numberCount ?? 0) + Number(/^(\d+) other values$/.exec(rest)?.[1] ?? 0);
  for (const [statement, label, count] of valueCounts) {
    const expected = label === '(empty)' ? '' : label.replace(/^"(.*)"$/, '$1');
    check('value count', values.filter((value) => value === expected).length === Number(count), statement);
    total += Number(count);
  }
  check('value count', total === values.length, description);
  if (min) check('range', hasRange(values, Number(numberCount), min, max), description);
}

/** `getValues` returns the values of the column with a name, in the `rowCount` rows that `summary` describes. */
export function checkSummary(summary, rowCount, getValues, check) {
  for (const statement of summary.split('; ')) {
    const [, name, presentCount = rowCount, description] = /^(.*?)(?: \(in (\d+)\))?: (.*)$/.exec(statement);
    const values = getValues(name);
    check('row count', values.length === Number(presentCount), statement);
    checkColumn(description, values, check);
  }
}

const splitQuotedCells = (line, delimiter) =>
  Array.from(`${line}${delimiter}`.matchAll(new RegExp(`("[^"]*"|[^${delimiter}]*)${delimiter}`, 'g')), ([, cell]) =>
    cell.replace(/^"(.*)"$/, '$1'),
  );

/** Checks a line such as `[over all 900 rows in L2-901: …]`. */
export function checkTableSummary(line, originalLines, check) {
  const [, isComplete, rowCount, from, to, summary] = /^\[over (all )?(\d+) .*?rows in L(\d+)-(\d+): (.*)\]$/.exec(
    line,
  );
  const hasText = (text) => /[\p{L}\d]/u.test(text);
  const lines = originalLines.slice(from - 1, to).filter(hasText);
  const delimiter = ['│', '|', '\t', ';', ','].find((candidate) => lines.every((row) => row.includes(candidate)));
  const columnRules = /^[- ]+$/.test(originalLines[from - 2]) ? [...originalLines[from - 2].matchAll(/-+/g)] : [];
  const splitCells = (row) => {
    if (columnRules.length > 1)
      return columnRules.map(({ 0: rule, index }) => row.slice(index, index + rule.length).trim());
    if (!delimiter) return row.trim().split(/\s+/);
    return '│|'.includes(delimiter)
      ? row.split(delimiter).map((cell) => cell.trim())
      : splitQuotedCells(row, delimiter);
  };
  const names = splitCells(originalLines.slice(0, from - 1).findLast(hasText) ?? '');
  const rows = lines.map(splitCells).filter((cells) => isComplete || cells.length === names.length);
  check('row count', rows.length === Number(rowCount), line);
  const getValues = (name) => {
    const index = /^column \d+$/.test(name) ? name.slice('column '.length) - 1 : names.indexOf(name);
    return rows.flatMap((cells) => (columnRules.length > 1 ? cells[index] || [] : (cells[index] ?? [])));
  };
  checkSummary(summary, rowCount, getValues, check);
}
