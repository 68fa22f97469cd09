// Lossy compression shared by tables and listings: selects outlying and relevant rows, and summarizes each column.
import type { RenderContext } from '../format.ts';
import { formatLineRange } from '../render/markers.ts';
import { renderChunks } from '../render/render-chunks.ts';
import type { Column } from '../select/chunk.ts';
import { describeColumns, profileColumns } from '../select/profile-columns.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { classifySeverity } from '../select/severity.ts';
import { getLinePrefix, sampleEvenly } from '../source-text.ts';
import { findTotalRows, type ResultSet, type Row, splitResultSets } from './split-result-sets.ts';
import { truncateChunk } from './truncate-line.ts';

const MAX_ROW_CHARS = 600;
const MAX_LABEL_CHARS = 48;
const MIN_DISTINCT_RATIO = 0.6;
/** Further titles, headers and totals are selected like other rows. */
const MAX_PINNED_ROWS = 40;
const MAX_DESCRIBED_SETS = 8;

interface RowLayout {
  /** Whether a first row that has no number names the columns. */
  isFirstRowHeader: boolean;
  /** Returns how many leading cells of `row` are known to be in the right column. Default: all. */
  countReliableCells?(row: Row, header?: Row): number;
}

/** Finds the column that best identifies rows: its values are mostly distinct, short and alphabetic. */
function findLabelColumn(columns: Column[], rowCount: number): Column | undefined {
  return columns.find(({ values }) => {
    const samples = sampleEvenly(values, 24);
    const isLabel = (value: string) =>
      value.length <= MAX_LABEL_CHARS && /[A-Za-z]{2}|[^\0-\x7f]/.test(value) && !/^[\da-f]{7,}$/.test(value);
    return (
      values.length > rowCount / 2 &&
      samples.filter(isLabel).length > samples.length * 0.7 &&
      new Set(values).size >= values.length * MIN_DISTINCT_RATIO
    );
  });
}

function extractColumns(rows: Row[], { headerIndex, rowIndexes }: ResultSet): Column[] {
  const names = rows[headerIndex ?? -1]?.cells ?? [];
  const columns: Column[] = [];
  for (const rowIndex of rowIndexes) {
    rows[rowIndex]?.cells?.forEach((cell, index) => {
      columns[index] ??= { name: names[index] || `column ${index + 1}`, chunkIndexes: [], values: [] };
      columns[index].chunkIndexes.push(rowIndex);
      columns[index].values.push(cell);
    });
  }
  // The border of a boxed table yields an empty cell at each end of a row.
  return columns.map((column, index) =>
    names[index] || column.values.some(Boolean) ? column : { ...column, values: [] },
  );
}

/** Profiles the columns of `resultSet` without its totals. */
function profileResultSet(rows: Row[], resultSet: ResultSet) {
  let { rowIndexes } = resultSet;
  let columns = extractColumns(rows, resultSet);
  let profiles = profileColumns(columns);
  const totalIndexes = findTotalRows(rows, rowIndexes, profiles);
  if (totalIndexes.size > 0) {
    rowIndexes = rowIndexes.filter((index) => !totalIndexes.has(index));
    columns = extractColumns(rows, { ...resultSet, rowIndexes });
    profiles = profileColumns(columns);
  }
  return { ...resultSet, rowIndexes, columns, profiles };
}

/** The summary names its lines, so that it is not taken to cover another result set or a total. */
function describeResultSet(
  rows: Row[],
  { headerIndex, rowIndexes, columns, profiles }: ReturnType<typeof profileResultSet>,
  { countReliableCells }: RowLayout,
  context: RenderContext,
  maxChars: number,
): string[] {
  const reliableCount = countReliableCells
    ? rowIndexes.reduce(
        (min, index) => Math.min(min, countReliableCells(rows[index] as Row, rows[headerIndex ?? -1])),
        Infinity,
      )
    : Infinity;
  const reliableValues = new Set(columns.slice(0, reliableCount).map(({ values }) => values));
  const reliableProfiles = profiles.filter(({ values }) => reliableValues.has(values));
  const summary = describeColumns(reliableProfiles, rowIndexes.length, maxChars);
  if (!summary) return [];
  const [start, end] = [rowIndexes[0] as number, (rowIndexes.at(-1) as number) + 1];
  const lineCount = rows.slice(start, end).filter(({ isSeparator }) => !isSeparator).length;
  const range = formatLineRange(context.firstLine, start, end);
  const count = lineCount === rowIndexes.length ? `all ${lineCount} rows` : `${rowIndexes.length} of the rows`;
  return [`[over ${count}${range ? ` in ${range}` : ''}: ${summary}]`];
}

/** `rows` has one row for each line of the source. */
export function compressRows(rows: Row[], layout: RowLayout, context: RenderContext, budget: number): string {
  const resultSets = splitResultSets(rows, layout.isFirstRowHeader).map((set) => profileResultSet(rows, set));
  const dataMask = new Uint8Array(rows.length);
  for (const { headerIndex, rowIndexes, columns } of resultSets) {
    for (const index of rowIndexes) {
      const row = rows[index] as Row;
      dataMask[index] = 1;
      if (resultSets.length > 1) row.parentIndex ??= headerIndex;
      row.severity = classifySeverity(getLinePrefix(row.text));
      if (row.text.length > MAX_ROW_CHARS) truncateChunk(row, MAX_ROW_CHARS, context);
    }
    const labelColumn = findLabelColumn(columns, rowIndexes.length);
    labelColumn?.values.forEach((value, valueIndex) => {
      (rows[labelColumn.chunkIndexes[valueIndex] as number] as Row).shortLabel = value;
    });
  }
  const otherRows = rows.filter(({ cells }, index) => cells && !dataMask[index]);
  for (const row of [...otherRows.slice(0, MAX_PINNED_ROWS), ...otherRows.slice(-1)]) row.isPinned = true;
  const selection = selectChunks(rows, {
    budget,
    parsedQuery: context.parsedQuery,
    profiles: resultSets.flatMap(({ profiles }) => profiles),
    fillRatio: 0.5,
  });
  const summaries =
    resultSets.length <= MAX_DESCRIBED_SETS
      ? resultSets.flatMap((set) => describeResultSet(rows, set, layout, context, budget / 6))
      : [];
  return [...renderChunks(rows, selection, context), ...summaries].join('\n');
}
