// The middleware's section of `caveman stats`. It has tokens but no money, because the middleware sees no bill.
import { type MiddlewareUsage, readMiddlewareUsage } from '../../store/scopes-usage.ts';
import type { Store } from '../../store/store.ts';
import { computePercent, formatCompactNumber, formatInteger, formatPercent } from '../format-numbers.ts';
import { formatHeading, formatTable } from '../text-table.ts';

export interface NamespaceStats extends MiddlewareUsage {
  namespace: string;
  /** `removedTokens` minus `retrievedTokens`. It may be negative. */
  savedTokens: number;
}

export const NAMESPACE_CSV_COLUMNS: (keyof NamespaceStats)[] = [
  'namespace',
  'results',
  'tokensBefore',
  'removedTokens',
  'retrieves',
  'retrievedTokens',
  'savedTokens',
  'wouldSaveTokens',
];

const NOTE =
  "Estimated tokens of tool results, each counted once, less markers and retrieved text. This is not a share of your bill: it omits replays, the retrieve tool's definition and the extra model calls.";

export async function readNamespaceStats(store: Store, sinceMs: number): Promise<NamespaceStats[]> {
  return (await readMiddlewareUsage(store, sinceMs))
    .map((usage) => ({ ...usage, savedTokens: usage.removedTokens - usage.retrievedTokens }))
    .sort((a, b) => b.savedTokens - a.savedTokens);
}

/** Returns an empty string if `rows` is empty. */
export function describeNamespaceStats(rows: NamespaceStats[]): string {
  if (rows.length === 0) return '';
  const columns: Record<string, (row: NamespaceStats) => string> = {
    Namespace: ({ namespace }) => namespace,
    Results: ({ results }) => formatInteger(results),
    Tokens: ({ tokensBefore }) => formatCompactNumber(tokensBefore),
    Saved: ({ savedTokens }) => formatCompactNumber(savedTokens),
    'Of results': ({ savedTokens, tokensBefore }) => formatPercent(computePercent(savedTokens, tokensBefore)),
    ...(rows.some(({ wouldSaveTokens }) => wouldSaveTokens) && {
      'Would save': ({ wouldSaveTokens }) => formatCompactNumber(wouldSaveTokens),
    }),
    Retrieves: ({ retrieves }) => formatInteger(retrieves),
  };
  const cells = rows.map((row) => Object.values(columns).map((formatCell) => formatCell(row)));
  return [formatHeading('Middleware'), formatTable(Object.keys(columns), cells), NOTE].join('\n');
}
