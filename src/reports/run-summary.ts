import type { PriceSettings } from '../pricing/prices.ts';
import type { Store } from '../store/store.ts';
import { formatCount } from '../util/format-count.ts';
import { describeTotals, describeWarnings } from './describe-totals.ts';
import { readTotals } from './totals.ts';

/** Returns the summary line that is printed when the wrapped run `runId` exits, without the program name prefix. */
export async function summarizeRun(
  store: Store,
  settings: PriceSettings,
  runId: string,
  since: number,
): Promise<string> {
  const totals = await readTotals(store, settings, since, ({ run }) => run === runId);
  const compressedCount = (totals.reasons.shortened ?? 0) + (totals.reasons.compacted ?? 0);
  return [
    describeTotals(totals),
    compressedCount > 0 ? `Compressed ${formatCount(compressedCount, 'result')}.` : [],
    describeWarnings(totals),
    totals.requests > 0 ? 'Details: `caveman dashboard`.' : [],
  ]
    .flat()
    .join(' ');
}
