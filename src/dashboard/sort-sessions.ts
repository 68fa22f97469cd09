// The sort key of each column in the table of sessions.
import { getPromptTokens } from '../pricing/cost.ts';
import { isSubscriptionOnly } from '../reports/format-savings.ts';
import { formatProjectName } from '../reports/stats/columns.ts';
import type { SessionGroup } from '../reports/stats/read-stats.ts';
import type { Saving, Totals } from '../reports/totals.ts';

type SortKey = string | number | null | undefined;

const getAmount = (saving: Saving | null, overall: Totals) =>
  isSubscriptionOnly(overall) ? saving?.tokens : saving?.usd;

const SORT_KEYS = new Map(
  Object.entries<(session: SessionGroup, overall: Totals) => SortKey>({
    Session: ({ task }) => task,
    Project: ({ project }) => project && formatProjectName(project),
    Agent: ({ agents }) => agents[0],
    Date: ({ lastAt }) => lastAt,
    Requests: ({ requests }) => requests,
    Input: ({ reported }) => getPromptTokens(reported),
    'Cache hits': ({ reported }) => reported.cacheHitPct,
    Spent: ({ estimated }) => estimated.spentUsd,
    Saved: ({ estimated }, overall) => getAmount(estimated.saved, overall),
    'Of input bill': ({ estimated }) => estimated.saved?.billPct,
    'Of input usage': ({ estimated }) => estimated.saved?.billPct,
    'Would save': ({ estimated }, overall) => getAmount(estimated.wouldSave, overall),
    Checkpoints: ({ checkpoints }) => checkpoints.made,
    Retrieves: ({ retrieves }) => retrieves,
  }),
);

const collator = new Intl.Collator();

/** Sessions with no value in `column` come last in either order. */
export function sortSessions(sessions: SessionGroup[], overall: Totals, column: string, isAscending: boolean) {
  const getKey = (session: SessionGroup) => SORT_KEYS.get(column)?.(session, overall) ?? null;
  function compareKeys(a: SortKey, b: SortKey): number {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (isAscending ? 1 : -1) * (typeof a === 'string' ? collator.compare(a, String(b)) : Number(a) - Number(b));
  }
  return sessions.toSorted((a, b) => compareKeys(getKey(a), getKey(b)));
}
