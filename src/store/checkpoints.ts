// One content-free row for each position in a conversation at which a request was sent: whether it has a checkpoint,
// and what the provider accepted. The first row stored wins, so every request at a position sends the same history.
import { type Original, prepareOriginalInserts } from './originals.ts';
import type { CheckpointCause } from './requests.ts';
import { insertRow, queryInBatches, type SqlQuery } from './sql.ts';
import { OPERATOR_OWNER, type Store } from './store.ts';

/** Removes all earlier thinking, and evicts results. It is stored as JSON, so the field names are fixed. */
export interface Checkpoint {
  cause: CheckpointCause;
  /** The content keys of the evicted results. */
  evictedKeys: string[];
}

/** The last request that the provider accepted at a position. It is stored as JSON, so the field names are fixed. */
export interface PositionResponse {
  /** Checksums of the tool results as the client sent them, and as the model received them. */
  inputChecksum: number;
  viewChecksum: number;
  model: string;
  /** How long after the position's `at` the provider is expected to keep the prompt cached. */
  cacheTtlMs: number;
  /** The longest pause beyond `cacheTtlMs` after which the provider still reported a cache hit. */
  observedTtlMs?: number;
  /** As reported, or 0. */
  promptTokens: number;
  /** The number of consecutive requests, up to this one, that missed a cache that was expected to be warm. */
  missCount: number;
}

export interface PositionRecord {
  key: string;
  /** When the prompt was last sent, in epoch milliseconds. */
  at: number;
  /** Incremented by a withdrawal or a repair, which replace the first writer's decision. */
  revision: number;
  checkpoint?: Checkpoint;
  /** Whether the provider rejected a checkpoint at this position. */
  isWithdrawn: boolean;
  response?: PositionResponse;
}

interface PositionRow {
  key: string;
  at: number;
  revision: number;
  checkpoint: string | null;
  is_withdrawn: number;
  response: string | null;
}

const formatRow = ({ key, at, revision, checkpoint, isWithdrawn, response }: PositionRecord) => ({
  key,
  at,
  revision,
  checkpoint: checkpoint ? JSON.stringify(checkpoint) : null,
  is_withdrawn: Number(isWithdrawn),
  response: response ? JSON.stringify(response) : null,
});

const parseRow = ({ key, at, revision, checkpoint, is_withdrawn, response }: PositionRow): PositionRecord => ({
  key,
  at,
  revision,
  checkpoint: checkpoint ? JSON.parse(checkpoint) : undefined,
  isWithdrawn: is_withdrawn === 1,
  response: response ? JSON.parse(response) : undefined,
});

/** Returns true if `record` replaces `stored`. `UPSERT_CLAUSE` is the same rule in SQL. */
export const isNewerPosition = (record: PositionRecord, stored: PositionRecord): boolean =>
  record.revision > stored.revision ||
  (record.revision === stored.revision &&
    record.response !== undefined &&
    (!stored.response || record.at >= stored.at));

const UPSERT_CLAUSE = `ON CONFLICT (key) DO UPDATE SET at = excluded.at, revision = excluded.revision,
    checkpoint = excluded.checkpoint, is_withdrawn = excluded.is_withdrawn, response = excluded.response
  WHERE excluded.revision > positions.revision OR (excluded.revision = positions.revision
    AND excluded.response IS NOT NULL AND (positions.response IS NULL OR excluded.at >= positions.at))
  RETURNING key`;

async function queryPositions(query: SqlQuery, keys: string[]): Promise<PositionRecord[]> {
  return (await queryInBatches<PositionRow>(query, 'SELECT * FROM positions WHERE key IN (?)', [], keys)).map(parseRow);
}

export const findPositions = ({ sql }: Store, keys: string[]): Promise<PositionRecord[]> =>
  queryPositions(sql.query, keys);

/**
 * Stores `record` and the `originals` that its checkpoint evicts in one transaction. Resolves to the stored record,
 * which is a concurrent writer's if that came first. Rejects with `StoreFullError` if the originals do not fit.
 */
export async function savePosition(
  store: Store,
  record: PositionRecord,
  originals: Original[] = [],
  owner = OPERATOR_OWNER,
) {
  const insertOriginals = await prepareOriginalInserts(store, owner, originals);
  return store.sql.transaction(
    async (query) => {
      const isStored = (await insertRow(query, 'positions', formatRow(record), UPSERT_CLAUSE)).length > 0;
      if (!isStored) return (await queryPositions(query, [record.key]))[0] ?? record;
      await insertOriginals(query);
      return record;
    },
    { flush: record.checkpoint !== undefined || record.isWithdrawn },
  );
}

export function enqueuePosition(store: Store, record: PositionRecord): void {
  store.writeQueue.enqueue((query) => insertRow(query, 'positions', formatRow(record), UPSERT_CLAUSE), {
    isEssential: true,
  });
}
