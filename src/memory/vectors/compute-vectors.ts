import type { MemoryStore } from '../store/open-store.ts';
import { type EmbedFunction, quantizeToBinary, quantizeToInt8 } from './vector.ts';

/** Tool calls are most of the text, and are searched by exact paths and errors, so they are not embedded. */
const IS_EMBEDDED = "kind != 'tool_use' AND retired IS NULL";
const LAST_VECTOR_ID = '(SELECT coalesce(max(id), 0) FROM vectors)';
/** Stale vectors come first, so that the ids are in ascending order. */
const SELECT_PENDING = `
  SELECT id, digest, content FROM stale_vectors CROSS JOIN observations USING (id) WHERE id < ${LAST_VECTOR_ID} AND ${IS_EMBEDDED}
  UNION ALL SELECT id, digest, content FROM observations WHERE id > ${LAST_VECTOR_ID} AND ${IS_EMBEDDED} LIMIT ?`;

export const countPendingVectors = (store: MemoryStore, limit = -1): number =>
  store.queryValue(`SELECT count(*) FROM (${SELECT_PENDING})`, limit) as number;

interface StoredVector {
  signs: Uint8Array;
  vector: Uint8Array | Int8Array;
}

async function getOrComputeVector(
  store: MemoryStore,
  embed: EmbedFunction,
  digest: number,
  content: string,
): Promise<StoredVector> {
  const [existingVector] = store.queryRows<StoredVector>(
    'SELECT signs, vector FROM observations JOIN vectors USING (id) WHERE digest = ? AND content = ? LIMIT 1',
    digest,
    content,
  );
  if (existingVector) return existingVector;
  const vector = await embed(content);
  return { signs: quantizeToBinary(vector), vector: quantizeToInt8(vector) };
}

/**
 * Computes vectors for up to `count` pending observations and returns how many it processed. No lock is held during
 * inference, and several processes may call it concurrently.
 */
export async function computeVectors(store: MemoryStore, embed: EmbedFunction, count: number): Promise<number> {
  const pending = store.queryRows<{ id: number; digest: number; content: string }>(SELECT_PENDING, count);
  const computed = await Promise.all(
    pending.map(async ({ id, digest, content }) => ({
      id,
      ...(await getOrComputeVector(store, embed, digest, content)),
    })),
  );
  if (computed.length === 0) return 0;
  store.runTransaction(() => {
    for (const { id, signs, vector } of computed) {
      store.runStatement('DELETE FROM stale_vectors WHERE id = ?', id);
      // The observation may have been deleted during inference.
      store.runStatement(
        'INSERT OR IGNORE INTO vectors SELECT id, place, ?, ? FROM observations WHERE id = ? AND retired IS NULL',
        signs,
        vector,
        id,
      );
    }
  });
  return computed.length;
}
