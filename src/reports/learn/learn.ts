// Estimates what past sessions would have cost through the proxy, and breaks down their bill. The report contains
// only aggregates.
import { isAbsolute, relative, sep } from 'node:path';
import {
  type ContextWindow,
  readContextWindows,
  type SkippedLineCounts,
} from '../../agents/history/read-context-windows.ts';
import type { HistorySource } from '../../agents/history/readers.ts';
import type { Settings } from '../../config/settings.ts';
import { loadPrices } from '../../pricing/prices.ts';
import { getErrorMessage } from '../../util/user-error.ts';
import { listLevers, toScenario } from './levers.ts';
import { measureInstructionFiles } from './measure-instruction-files.ts';
import type { BaselineLookup } from './proxied-requests.ts';
import { createReplayPool } from './replay-pool.ts';
import { SavingsAccumulator, type SavingsReport } from './savings-accumulator.ts';
import { createWindowBiller } from './window-biller.ts';

export interface LearnOptions {
  since?: number;
  /** Include only sessions that started in this directory or a subdirectory. */
  repo?: string;
  findBaselineUsage?: BaselineLookup;
  onProgress?(done: number, total: number): void;
}

export interface LearnReport extends SavingsReport {
  skippedLines: SkippedLineCounts;
  /** One error message for each history that could not be read. */
  problems: string[];
}

function isWithinDirectory(directory: string, path: string): boolean {
  const relativePath = relative(directory, path);
  return relativePath.split(sep)[0] !== '..' && !isAbsolute(relativePath);
}

export async function createLearnReport(
  sources: HistorySource[],
  settings: Settings,
  options: LearnOptions = {},
): Promise<LearnReport> {
  const { since = 0, repo, findBaselineUsage, onProgress } = options;
  const prices = await loadPrices(settings);
  const leverList = listLevers(settings);
  const accumulator = new SavingsAccumulator(prices, leverList);
  const billWindow = createWindowBiller(prices, since, findBaselineUsage);
  const instructionCache = new Map<string, Map<string, number>>();
  await using pool = createReplayPool(settings.env);
  const skippedLines = { torn: 0, unknown: 0 };
  const problems = new Set<string>();
  const recordError = ({ agent }: HistorySource, error: unknown) =>
    void problems.add(`${agent}: ${getErrorMessage(error)}`);
  const shouldIncludeDirectory = (cwd: string | undefined) =>
    !repo || (cwd !== undefined && isWithinDirectory(repo, cwd));

  async function replayAndAccumulate(
    source: HistorySource,
    session: unknown,
    contextWindow: ContextWindow,
  ): Promise<void> {
    const bill = billWindow(contextWindow);
    if (!bill) return;
    const { agent, isSubscription, compactionHeadroomTokens } = source;
    const { cwd, catalog = [] } = contextWindow;
    const measureInstructions = () => measureInstructionFiles(cwd ? source.listInstructionFiles(cwd) : []);
    const instructions = instructionCache.getOrInsertComputed(`${agent} ${cwd}`, measureInstructions);
    const scenarios = leverList.levers.map((lever) => toScenario(lever, compactionHeadroomTokens));
    await pool.submitJob(
      { contextWindow, usages: bill.usages, proxied: bill.proxied, scenarios },
      (replayed) => accumulator.addWindow({ agent, session, isSubscription, catalog, instructions, bill }, replayed),
      (error) => recordError(source, error),
    );
  }

  const allTranscripts = sources.flatMap((source) => {
    try {
      return source.listTranscripts().map((transcript) => ({ source, transcript }));
    } catch (error) {
      return recordError(source, error) ?? [];
    }
  });
  // Oldest first, so that a request is attributed to the session that made it and not to a fork.
  const selectedTranscripts = allTranscripts
    .filter(({ transcript }) => transcript.modifiedAtMs >= since)
    .sort((a, b) => a.transcript.modifiedAtMs - b.transcript.modifiedAtMs);
  const totalBytes = selectedTranscripts.reduce((sum, { transcript }) => sum + transcript.size, 0);
  let finishedBytes = 0;

  for (const { source, transcript } of selectedTranscripts) {
    let processedBytes = finishedBytes;
    const reportProgress = (size: number) => {
      processedBytes += size;
      onProgress?.(processedBytes, totalBytes);
    };
    try {
      for await (const contextWindow of readContextWindows(
        transcript.read(reportProgress),
        skippedLines,
        shouldIncludeDirectory,
      )) {
        if (shouldIncludeDirectory(contextWindow.cwd))
          await replayAndAccumulate(source, contextWindow.id || transcript, contextWindow);
      }
    } catch (error) {
      recordError(source, error);
    }
    finishedBytes += transcript.size;
    onProgress?.(finishedBytes, totalBytes);
  }
  await pool.waitForJobs();
  return { ...accumulator.report, skippedLines, problems: [...problems] };
}
