// The history of a proxied session contains the original results, but its usage is that of the modified requests. The
// store has what each of those saved, so the usage without caveman can be restored.
import { existsSync } from 'node:fs';
import type { HistoryRequest } from '../../agents/history/history.ts';
import { getPromptTokens, restoreBaselineUsage } from '../../pricing/cost.ts';
import { getModelProfile } from '../../pricing/model-profile.ts';
import { getStorePath } from '../../store/open-store.ts';
import type { Usage } from '../../types/usage.ts';
import { Database } from '../../util/sqlite-database.ts';

const BUSY_TIMEOUT_MS = 2000;
/** The maximum delay between a request and the timestamp of its reply in the history. */
const MAX_REPLY_DELAY_MS = 3_600_000;
/** The store is not migrated here, so it may lack the `checkpoint` column. */
const REQUESTS_SQL = `SELECT * FROM requests WHERE mode <> 'record' AND status BETWEEN 200 AND 299`;

type RequestRow = Record<
  'at' | 'input_tokens' | 'cache_read_tokens' | 'cache_write_tokens' | 'saved_new_tokens' | 'saved_old_tokens',
  number
> & { checkpoint?: string | null };

/** Returns the usage without caveman if `request` went through the proxy, or else undefined. */
export type BaselineLookup = (request: HistoryRequest) => Usage | undefined;

/**
 * Not every agent sends a session id, so a request is matched by its usage and its time. Opens the store under `home`
 * read-only. If it is missing or unreadable, no request counts as proxied.
 */
export function loadBaselineLookup(home: string): BaselineLookup {
  const recordsByUsage = new Map<
    string,
    { at: number; savedNewTokens: number; savedOldTokens: number; checkpoint?: string | null }[]
  >();
  try {
    if (existsSync(getStorePath(home))) {
      using database = new Database(getStorePath(home), { readOnly: true, timeout: BUSY_TIMEOUT_MS });
      for (const row of database.prepare(REQUESTS_SQL).iterate() as Iterable<RequestRow>) {
        const { at, checkpoint, cache_read_tokens: readTokens } = row;
        const key = `${row.input_tokens + readTokens + row.cache_write_tokens} ${readTokens ?? 0}`;
        const savings = { savedNewTokens: row.saved_new_tokens, savedOldTokens: row.saved_old_tokens };
        recordsByUsage.getOrInsert(key, []).push({ at, checkpoint, ...savings });
      }
    }
  } catch {}
  return ({ usage, at, model }) => {
    const record = recordsByUsage
      .get(`${getPromptTokens(usage)} ${usage.cacheReadTokens ?? 0}`)
      ?.findLast((candidate) => candidate.at <= at && at <= candidate.at + MAX_REPLY_DELAY_MS);
    if (!record) return undefined;
    const savings = { ...record, checkpoint: record.checkpoint ? JSON.parse(record.checkpoint) : undefined };
    return restoreBaselineUsage({ ...usage, ...savings }, getModelProfile(model).tokenScale);
  };
}
