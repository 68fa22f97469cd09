// Loads a project's sessions from the agents' own histories.
import { statSync } from 'node:fs';
import { sep } from 'node:path';
import { loadHistorySources } from '../../agents/history/readers.ts';
import { incrementCount } from '../../util/increment-count.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import { recordObservation } from '../capture/record-observation.ts';
import { findProject } from '../find-project.ts';
import type { NewObservation } from '../observation.ts';
import type { Memory } from '../open-memory.ts';
import { computeDigest } from '../store/compute-digest.ts';
import { getStoreDirectory } from '../store/open-store.ts';
import { listProjectRecords } from '../store/project-records.ts';
import { selectObservations } from '../store/read-observations.ts';
import { isPaused, touchSession } from '../store/sessions.ts';
import type { ProgressCallback } from '../vectors/fetch-model.ts';
import { readSessionObservations } from './read-session.ts';

export interface BackfillReport {
  /** The number of sessions with new observations, by agent. */
  sessions: Record<string, number>;
  added: number;
  /** Observations that the hooks or an earlier run had already handled. */
  known: number;
  /** Histories that could not be read. */
  errors: string[];
}

/** A hook and a history format a call's output differently, so calls are compared by their identity. */
const getMatchKey = ({ kind, call, content }: NewObservation) =>
  kind === 'tool_use' ? `call ${call}` : `text ${computeDigest(content)}`;

/**
 * Stores the `observations` of one session that are new, and returns their count. The period in which the session is
 * known is skipped entirely: what is missing there was paused or purged.
 */
function addNewObservations(memory: Memory, observations: NewObservation[]): number {
  const sessionId = observations[0]?.session_id ?? '';
  if (isPaused(memory, sessionId)) return 0;
  const [period] = memory.queryRows<{ started_at: number; last_at: number }>(
    'SELECT started_at, last_at FROM sessions WHERE id = ?',
    sessionId,
  );
  const unmatchedCounts = new Map<string, number>();
  for (const stored of selectObservations(memory, 'session_id = ?', sessionId))
    incrementCount(unmatchedCounts, getMatchKey(stored));
  let addedCount = 0;
  for (const observation of observations) {
    const { ts, content } = observation;
    const unmatchedCount = unmatchedCounts.get(getMatchKey(observation)) ?? 0;
    unmatchedCounts.set(getMatchKey(observation), unmatchedCount - 1);
    if (unmatchedCount > 0 || (period && ts >= period.started_at && ts <= period.last_at)) continue;
    // A forked session repeats its parent's events, with their timestamps.
    const isCopy = memory.queryValue(
      'SELECT 1 FROM observations WHERE digest = ? AND ts = ? AND session_id != ?',
      computeDigest(content),
      ts,
      sessionId,
    );
    if (isCopy) touchSession(memory, observation);
    else {
      recordObservation(memory, observation);
      addedCount++;
    }
  }
  return addedCount;
}

/**
 * Returns a predicate for the sessions of this project. Where a directory was moved, a session at its old path belongs
 * to it if the session predates the directory that is there now.
 */
function createSessionFilter({ project, path, settings }: Memory): (cwd: string, modifiedAtMs: number) => boolean {
  const { own = [], other = [] } = Object.groupBy(listProjectRecords(getStoreDirectory(settings)), ({ file }) =>
    path.endsWith(sep + file) ? 'own' : 'other',
  );
  const formerRoots = own.flatMap((record) => record.formerRoots);
  const isPathReused = other.some(({ root, formerRoots }) => [root, ...formerRoots].includes(project));
  const getBirthTimeMs = (root: string) =>
    statSync(root, { throwIfNoEntry: false })?.birthtimeMs ?? Number.POSITIVE_INFINITY;
  return (cwd, modifiedAtMs) =>
    findProject(cwd, settings.home) === project
      ? !isPathReused || modifiedAtMs >= getBirthTimeMs(project)
      : formerRoots.some((root) => (cwd + sep).startsWith(root + sep) && modifiedAtMs < getBirthTimeMs(root));
}

/** Each session is one transaction, so an interrupted run can be repeated. */
export async function backfillMemory(
  memory: Memory,
  agentFilter: string | undefined,
  onProgress: ProgressCallback,
): Promise<BackfillReport> {
  const { settings } = memory;
  if (settings.provider === 'files')
    throw new UserError('The files provider records no sessions, so there is nothing to backfill.');
  if (isPaused(memory)) throw new UserError(`Memory is paused for ${memory.project}. Run: cavemem on`);
  const report: BackfillReport = { sessions: {}, added: 0, known: 0, errors: [] };
  const reportError = (agent: string, error: unknown) => {
    report.errors.push(`Failed to read the history of ${agent}: ${getErrorMessage(error)}`);
    return [];
  };
  const transcripts = (await loadHistorySources(settings.env, agentFilter))
    .flatMap(({ agent, listTranscripts }) => {
      try {
        return listTranscripts().map((transcript) => ({ agent, transcript }));
      } catch (error) {
        return reportError(agent, error);
      }
    })
    .sort((a, b) => a.transcript.modifiedAtMs - b.transcript.modifiedAtMs);
  const isOwnSession = createSessionFilter(memory);
  const totalBytes = transcripts.reduce((sum, { transcript }) => sum + transcript.size, 0);
  let completedBytes = 0;
  for (const { agent, transcript } of transcripts) {
    const { modifiedAtMs, size } = transcript;
    const observations = await readSessionObservations(
      { agent, modifiedAtMs, events: transcript.read(() => {}) },
      settings,
      (cwd) => isOwnSession(cwd, modifiedAtMs),
    ).catch((error) => reportError(agent, error));
    const addedCount = observations.length && memory.runTransaction(() => addNewObservations(memory, observations));
    if (addedCount > 0) report.sessions[agent] = (report.sessions[agent] ?? 0) + 1;
    report.added += addedCount;
    report.known += observations.length - addedCount;
    completedBytes += size;
    onProgress(completedBytes, totalBytes);
  }
  return report;
}
