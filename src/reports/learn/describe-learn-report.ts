import { formatCount } from '../../util/format-count.ts';
import { formatPriceNote } from '../describe-totals.ts';
import { formatInteger, formatPercent } from '../format-numbers.ts';
import { buildTable, type Columns } from '../stats/columns.ts';
import { formatHeading, formatTable, replaceControlCharacters } from '../text-table.ts';
import type { CostCategory, CostCategoryRow } from './cost-breakdown.ts';
import type { LearnReport } from './learn.ts';
import {
  createAgentColumns,
  createCostCategoryColumns,
  createLeverColumns,
  getCostNoun,
  LEVER_NOTE,
  MAX_CATEGORY_ROWS,
  summarizeLearnReport,
} from './report-content.ts';

const NAME_COLUMN_WIDTH = 44;

const truncateStart = (name: string) =>
  name.length > NAME_COLUMN_WIDTH ? `…${name.slice(1 - NAME_COLUMN_WIDTH).toWellFormed()}` : name;

function describeCostCategory(
  { kind, title, wholeBillPct, fix, top, parts = [] }: CostCategory,
  isPart = false,
): string {
  const { Name, ...figureColumns } = createCostCategoryColumns(top);
  const columns: Columns<CostCategoryRow> = {
    ' ': ({ name }) => truncateStart(name).padEnd(NAME_COLUMN_WIDTH),
    ...figureColumns,
    Times: ({ count }) => formatInteger(count).padStart(7),
  };
  const table = formatTable(...buildTable(columns, top.slice(0, MAX_CATEGORY_ROWS)), 'Cut' in columns ? [0] : [0, 4]);
  const heading = isPart
    ? `Of these, ${title.toLowerCase()}`
    : formatHeading(`${title}: ${formatPercent(wholeBillPct)}`);
  const hasOnlyTotalRow = kind === 'thinking' || kind === 'arguments';
  const details = [
    `${hasOnlyTotalRow ? '' : `${table}\n`}Fix: ${fix}`,
    ...parts.map((part) => describeCostCategory(part, true)),
  ];
  return `${heading}\n${details.join('\n\n').replace(/^(?=.)/gm, '  ')}`;
}

export function listCaveats({ modelledRequests, proxiedRequests, skippedLines, problems }: LearnReport): string[] {
  const { torn, unknown } = skippedLines;
  const [modelled, proxied] = [modelledRequests, proxiedRequests].map((count) => formatCount(count, 'request'));
  return [
    modelledRequests > 0 && `The history has no usage for ${modelled}, so their bill is modelled.`,
    proxiedRequests > 0 && `${proxied} did run through caveman, so their part is saved already.`,
    torn + unknown > 0 &&
      `Skipped: ${formatCount(torn, 'malformed line')} and ${formatCount(unknown, 'unknown line')}.`,
    ...problems.map((problem) => `Could not read the history of ${replaceControlCharacters(problem)}`),
  ].filter((line) => line !== false);
}

/** Returns `emptyMessage` and the caveats if `report` has no requests. */
export function describeLearnReport(report: LearnReport, emptyMessage: string): string {
  if (report.requests === 0) return [emptyMessage, ...listCaveats(report)].join('\n');
  const [headline, ...details] = summarizeLearnReport(report);
  return [
    [formatHeading(headline), ...details].join('\n'),
    `${formatTable(...buildTable(createLeverColumns(report), report.levers), [0, 4])}\n${LEVER_NOTE}`,
    formatTable(...buildTable(createAgentColumns(report), report.agents)),
    formatHeading(`Where the ${getCostNoun(report)} went, output included`),
    ...report.sinks.map((category) => describeCostCategory(category)),
    [...listCaveats(report), formatPriceNote(report.unpricedModels)].join('\n'),
  ].join('\n\n');
}
