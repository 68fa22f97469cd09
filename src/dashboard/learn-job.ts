// Runs `learn` in the background, because replaying a long history takes longer than a page may wait.
import { setTimeout } from 'node:timers/promises';
import { loadHistorySources } from '../agents/history/readers.ts';
import type { Settings } from '../config/settings.ts';
import { createLearnReport, type LearnReport } from '../reports/learn/learn.ts';
import { loadBaselineLookup } from '../reports/learn/proxied-requests.ts';

const POLL_TIMEOUT_MS = 500;
const REPORT_TTL_MS = 60_000;

/**
 * Returns a function that starts a job for the history from `since` on, unless `period` has a running or recent one. It
 * resolves to the job's report or, after `POLL_TIMEOUT_MS`, to its progress. One job runs at a time.
 */
export function createLearnPoller(settings: Settings, signal: AbortSignal) {
  function startJob(period: string, since: number) {
    const state = { period, progressPct: 0, expiresAtMs: Infinity };
    const onProgress = (doneBytes: number, totalBytes: number) => {
      signal.throwIfAborted();
      if (currentJob?.state !== state)
        throw new Error('The report was requested for another period. Refresh the page.');
      state.progressPct = Math.floor((100 * doneBytes) / (totalBytes || 1));
    };
    const report = loadHistorySources(settings.env)
      .then((sources) =>
        createLearnReport(sources, settings, {
          since,
          findBaselineUsage: loadBaselineLookup(settings.home),
          onProgress,
        }),
      )
      .finally(() => {
        state.expiresAtMs = Date.now() + REPORT_TTL_MS;
      });
    return { state, report };
  }
  let currentJob:
    | { state: { period: string; progressPct: number; expiresAtMs: number }; report: Promise<LearnReport> }
    | undefined;

  return async (period: string, since: number): Promise<{ report?: LearnReport; progressPct: number }> => {
    if (currentJob?.state.period !== period || currentJob.state.expiresAtMs < Date.now())
      currentJob = startJob(period, since);
    const { state, report } = currentJob;
    return {
      report: await Promise.race([report, setTimeout(POLL_TIMEOUT_MS, undefined)]),
      progressPct: state.progressPct,
    };
  };
}
