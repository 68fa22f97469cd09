// What reports show to identify a result or a session. It is content, so it is encrypted and pruned like an original.
// No request waits for it, and the first annotation stored under a key wins.
import type { LineRange } from '../engine/types.ts';
import { decodeBlob, encodeBlob } from './blob-codec.ts';
import { insertRow, queryInBatches } from './sql.ts';
import { OPERATOR_OWNER, type Store, sanitizeLabel } from './store.ts';

export const SESSION_KEY_PREFIX = 'session:';

/** The lines of an original that its replacement lacks. It is stored as JSON, so the field names are fixed. */
export interface LineMap {
  omitted: LineRange[];
  referenced: LineRange[];
  /** Whether text outside these ranges was omitted, or replaced with a back-reference. */
  hasUnlocatedOmissions: boolean;
  hasUnlocatedReferences: boolean;
}

/** It is stored as JSON, so the field names are fixed. */
export interface ResultAnnotation {
  /** The call's command, path or other main argument. */
  subject?: string;
  lineMap?: LineMap;
}

/** It is stored as JSON, so the field names are fixed. */
export interface SessionAnnotation {
  /** The agent's working directory. */
  project?: string;
  /** The start of the user's first message. */
  task?: string;
}

export const getSessionKey = (session: string) => SESSION_KEY_PREFIX + sanitizeLabel(session);

export function enqueueAnnotation(
  store: Store,
  key: string,
  annotation: ResultAnnotation | SessionAnnotation,
  { stubHandle, retrievedHandle }: { stubHandle?: string; retrievedHandle?: string } = {},
): void {
  const [at, json] = [Date.now(), JSON.stringify(annotation)];
  store.writeQueue.enqueue(async (query) => {
    const body = await encodeBlob(json, `${OPERATOR_OWNER}/${key}`, store.cipher);
    const handles = { stub_handle: stubHandle ?? null, retrieved_handle: retrievedHandle ?? null };
    await insertRow(
      query,
      'annotations',
      { key, owner: OPERATOR_OWNER, at, ...handles, body },
      'ON CONFLICT DO NOTHING',
    );
  });
}

export const enqueueSessionAnnotation = (store: Store, session: string, annotation: SessionAnnotation): void =>
  enqueueAnnotation(store, getSessionKey(session), annotation);

/** Returns an empty annotation if `body` is null or cannot be decrypted. */
export function decodeAnnotation(
  store: Store,
  key: string,
  body: Uint8Array | null,
): ResultAnnotation & SessionAnnotation {
  try {
    return body ? JSON.parse(decodeBlob(body, `${OPERATOR_OWNER}/${key}`, store.cipher)) : {};
  } catch {
    return {};
  }
}

export async function readSessionAnnotations(
  store: Store,
  sessions: string[],
): Promise<Map<string, SessionAnnotation>> {
  const statement = 'SELECT key, body FROM annotations WHERE key IN (?)';
  const keys = sessions.map(getSessionKey);
  const rows = await queryInBatches<{ key: string; body: Uint8Array }>(store.sql.query, statement, [], keys);
  return new Map(
    rows.map(({ key, body }) => [key.slice(SESSION_KEY_PREFIX.length), decodeAnnotation(store, key, body)]),
  );
}
