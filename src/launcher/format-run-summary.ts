import { summarizeRun } from '../reports/run-summary.ts';
import { describeStoreFailure } from '../store/describe-failure.ts';
import { openStore } from '../store/open-store.ts';
import type { WrappedRunResult } from './run-wrapped-program.ts';

/** Returns the savings of a run. A store error is reported in the text, and never changes the run's exit status. */
export async function formatRunSummary({
  settings,
  runId,
  startedAt,
  teamProxyUrl,
}: WrappedRunResult): Promise<string> {
  if (teamProxyUrl) return `This run went through ${teamProxyUrl}, which counts its savings.`;
  try {
    await using store = await openStore(settings);
    return await summarizeRun(store, settings, runId, startedAt);
  } catch (error) {
    return `New results were sent uncompressed. ${describeStoreFailure(error, settings.home)}`;
  }
}
