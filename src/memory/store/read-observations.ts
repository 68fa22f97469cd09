import type { SQLInputValue } from 'node:sqlite';
import type { Observation } from '../observation.ts';
import type { MemoryStore } from './open-store.ts';
import { POSITIONS_PER_SESSION } from './position-key.ts';

/** SQL condition that selects notes by key range, without scanning session turns. */
export const IS_NOTE = `place BETWEEN 0 AND ${POSITIONS_PER_SESSION - 1}`;

/** SQL condition for membership in a list of numbers, bound as one JSON array. */
export const IN_LIST = 'IN (SELECT value FROM json_each(?))';

type ObservationRow = Omit<Observation, 'provenance'> & { provenance: string | null };

/** `clause` is the SQL that follows WHERE. NULL columns are omitted from the result. */
export const selectObservations = (store: MemoryStore, clause: string, ...values: SQLInputValue[]): Observation[] =>
  store
    .queryRows<ObservationRow>(
      `SELECT id, session_id, ts, kind, agent, branch, content, provenance, call, failure, source, retired
       FROM observations WHERE ${clause}`,
      ...values,
    )
    .map((row) => Object.entries({ ...row, provenance: row.provenance && JSON.parse(row.provenance) }))
    .map((fields) => Object.fromEntries(fields.filter(([, value]) => value !== null)) as unknown as Observation);

/** Returns observations in the order of `ids`. Forgotten ones are omitted; superseded ones have `retired` set. */
export function getObservations(store: MemoryStore, ids: number[]): Observation[] {
  const observations = selectObservations(store, `id ${IN_LIST} AND retired IS NOT 'forgotten'`, JSON.stringify(ids));
  return observations.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
}

/** Returns up to `limit` observations with an id below `beforeId`, newest first. */
export const listRecentObservations = (
  store: MemoryStore,
  limit: number,
  beforeId = Number.MAX_SAFE_INTEGER,
): Observation[] => selectObservations(store, 'id < ? AND retired IS NULL ORDER BY id DESC LIMIT ?', beforeId, limit);

/** Returns up to `limit` observations of a session, oldest first: those around `aroundId`, or else the latest. */
export function getSessionTimeline(
  store: MemoryStore,
  sessionId: string,
  limit: number,
  aroundId?: number,
): Observation[] {
  const id = aroundId ?? 0;
  const ts = store.queryValue('SELECT ts FROM observations WHERE id = ?', id) ?? Number.MAX_SAFE_INTEGER;
  const selectRange = (clause: string) =>
    selectObservations(store, `session_id = ? AND retired IS NULL AND ${clause} LIMIT ?`, sessionId, ts, id, limit);
  const before = selectRange('(ts, id) < (?, ?) ORDER BY ts DESC, id DESC');
  const after = selectRange('(ts, id) >= (?, ?) ORDER BY ts, id');
  const precedingObservations = before.slice(0, Math.max(limit >> 1, limit - after.length)).reverse();
  return [...precedingObservations, ...after].slice(0, limit);
}
