import { isNote, type NewObservation } from '../observation.ts';
import { buildIndexText } from '../search/index-text.ts';
import { computeDigest } from './compute-digest.ts';
import type { MemoryStore } from './open-store.ts';
import { getPositionKeyRange, NOTES_SESSION_NUMBER } from './position-key.ts';
import { touchSession } from './sessions.ts';

/**
 * Returns the id of a stored observation with the same content, timestamp, session and kind, even if it is
 * soft-deleted.
 */
export const findDuplicateObservation = (
  store: MemoryStore,
  { content, ts, session_id, kind }: NewObservation,
): number | undefined =>
  store.queryValue(
    `SELECT id FROM observations INDEXED BY observations_by_digest
     WHERE digest = ? AND ts = ? AND session_id = ? AND kind = ? AND content = ?`,
    computeDigest(content),
    ts,
    session_id,
    kind,
    content,
  );

/** Returns the id of an active observation with the same `kind` and `content`. */
export const findObservationByContent = (store: MemoryStore, { content, kind }: NewObservation): number | undefined =>
  store.queryValue(
    'SELECT id FROM observations WHERE digest = ? AND kind = ? AND content = ? AND retired IS NULL',
    computeDigest(content),
    kind,
    content,
  );

/**
 * Stores and indexes `observation`, and returns its id. Its content must already have passed through `sanitizeText`.
 */
export function addObservation(store: MemoryStore, observation: NewObservation): number {
  return store.runTransaction(() => {
    const sessionNumber = touchSession(store, observation);
    const [firstKey, lastKey] = getPositionKeyRange(isNote(observation) ? NOTES_SESSION_NUMBER : sessionNumber);
    const positionKey =
      (store.queryValue('SELECT max(place) FROM observations WHERE place BETWEEN ? AND ?', firstKey, lastKey) ??
        firstKey) + 1;
    store.runStatement(
      `INSERT INTO observations (place, session_id, ts, kind, agent, retired, digest, provenance, call, failure, source, branch, content)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      positionKey,
      observation.session_id,
      observation.ts,
      observation.kind,
      observation.agent ?? null,
      observation.retired ?? null,
      computeDigest(observation.content),
      observation.provenance ? JSON.stringify(observation.provenance) : null,
      observation.call ?? null,
      observation.failure ?? null,
      observation.source ?? null,
      observation.branch ?? null,
      observation.content,
    );
    const id = store.queryValue('SELECT last_insert_rowid()') as number;
    if (!observation.retired)
      store.runStatement(
        'INSERT INTO words (rowid, text) VALUES (?, ?)',
        BigInt(positionKey),
        buildIndexText(observation.content),
      );
    return id;
  });
}
