// Table columns shared by `caveman stats` and the dashboard.
import { getPromptTokens } from '../../pricing/cost.ts';
import { formatLocalDate } from '../../util/format-local-date.ts';
import { computePercent, formatCompactNumber, formatInteger, formatPercent, formatUsd } from '../format-numbers.ts';
import { isSubscriptionOnly } from '../format-savings.ts';
import type { Saving, Totals } from '../totals.ts';
import type { FormatStats } from './read-format-stats.ts';
import type { Group, Grouping, SessionGroup } from './read-stats.ts';

export type Columns<Row> = Record<string, (row: Row) => string>;

export const buildTable = <Row>(columns: Columns<Row>, rows: Row[]): [header: string[], rows: string[][]] => [
  Object.keys(columns),
  rows.map((row) => Object.values(columns).map((formatCell) => formatCell(row))),
];

export const formatGroupName = ({ name }: Pick<Group, 'name'>): string => name || '(unnamed)';

/** Returns the last segment of the path `project`. */
export const formatProjectName = (project = ''): string => project.split(/[/\\]/).findLast(Boolean) ?? project;

export const SESSION_COLUMNS: Columns<SessionGroup> = {
  Date: ({ lastAt }) => formatLocalDate(lastAt),
  Project: ({ project }) => formatProjectName(project) || '–',
  Agent: ({ agents }) => agents.join(', ') || '–',
};

/**
 * The "Saved", "Would save" and "Checkpoints" columns are included only if `overall` has any. Under a subscription, no
 * column is an amount of money.
 */
export function createGroupColumns(grouping: Grouping, overall: Totals): Columns<Group> {
  const isBilled = !isSubscriptionOnly(overall);
  const formatAmount = (saving: Saving) => (isBilled ? formatUsd(saving.usd) : formatCompactNumber(saving.tokens));
  return {
    [grouping.replace(/^./, (letter) => letter.toUpperCase())]: formatGroupName,
    Requests: ({ requests }) => formatInteger(requests),
    Input: ({ reported }) => formatCompactNumber(getPromptTokens(reported)),
    'Cache hits': ({ reported }) => formatPercent(reported.cacheHitPct),
    ...(isBilled && { Spent: ({ requests, estimated }) => (requests ? formatUsd(estimated.spentUsd) : '–') }),
    ...(overall.estimated.saved && {
      Saved: ({ estimated: { saved } }) => (saved ? formatAmount(saved) : '–'),
      [isBilled ? 'Of input bill' : 'Of input usage']: ({ estimated }: Group) =>
        formatPercent(estimated.saved?.billPct ?? null),
    }),
    ...(overall.estimated.wouldSave && {
      'Would save': ({ estimated: { wouldSave } }) =>
        wouldSave ? `${formatAmount(wouldSave)} (${formatPercent(wouldSave.billPct)})` : '–',
    }),
    ...(overall.checkpoints.made > 0 && { Checkpoints: ({ checkpoints }) => formatInteger(checkpoints.made) }),
    Retrieves: ({ retrieves }) => formatInteger(retrieves),
  };
}

export const computeReductionPct = ({
  tokensBefore,
  tokensAfter,
}: {
  tokensBefore: number;
  tokensAfter: number;
}): number | null => computePercent(tokensBefore - tokensAfter, tokensBefore);

export const FORMAT_STATS_COLUMNS: Columns<FormatStats> = {
  Format: ({ format }) => format,
  Results: ({ results }) => formatInteger(results),
  Tokens: ({ tokensBefore }) => formatCompactNumber(tokensBefore),
  Sent: ({ tokensAfter }) => formatCompactNumber(tokensAfter),
  Cut: (row) => formatPercent(computeReductionPct(row)),
  Retrieves: ({ retrieves }) => formatInteger(retrieves),
  'Backed off': ({ backedOff }) => formatInteger(backedOff),
};
