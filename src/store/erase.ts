// Erases the content that an operator selects. As in a prune, a replacement leaves a tombstone, so that a conversation
// that continues gets a repair. The tombstone is contested, which stops a proxy from restoring it from its cache.
import { hash } from 'node:crypto';
import { getSessionKey } from './annotations.ts';
import { getPrincipalOwner } from './principals.ts';
import { UNSCOPED_CONDITION } from './prune.ts';
import { compactStore, yieldToWriters } from './reclaim-space.ts';
import { deleteScopes, deleteSessionScopes } from './scopes.ts';
import { queryInBatches, type SqlQuery } from './sql.ts';
import { OPERATOR_OWNER, type Store, sanitizeLabel } from './store.ts';

/** Each transaction changes at most this many rows, because it blocks requests on SQLite. */
const BATCH_ROWS = 100;

/** Data is erased if it matches every field that is set. */
export interface ErasureFilter {
  principal?: string;
  namespace?: string;
  session?: string;
  /** `session` as the middleware client sends it, which can be a hash. Default: `session`. */
  scopeSessionId?: string;
  handle?: string;
}

/** An SQL condition, and the value of each of its placeholders. It is ignored if the value is undefined. */
type Criterion = [condition: string, value: string | undefined];

function selectRows<Row>({ sql }: Store, statement: string, criteria: Criterion[]): Promise<Row[]> {
  const activeCriteria = criteria.filter((criterion): criterion is [string, string] => criterion[1] !== undefined);
  return sql.query<Row>(
    [statement, ...activeCriteria.map(([condition]) => `(${condition})`)].join(' AND '),
    activeCriteria.flatMap(([condition, value]) => Array.from(condition.matchAll(/\?/g), () => value)),
  );
}

interface ScopeRow {
  authority: string;
  principal: string;
  /** Empty for a format-1 scope. */
  namespace: string;
}

/** A middleware handle selects its whole scope, the unit in which the protocol deletes. */
function findScopes(store: Store, filter: ErasureFilter) {
  const { principal, namespace, scopeSessionId: session = filter.session, handle } = filter;
  return selectRows<ScopeRow>(store, `SELECT authority, principal, namespace FROM scopes WHERE state <> 'deleted'`, [
    ['principal = ?', principal && sanitizeLabel(principal)],
    ['namespace = ?', namespace],
    // A format-1 scope has no `session_hash`.
    [
      `session_hash = '${hash('sha256', session ?? '')}' OR owner IN (SELECT owner FROM decisions WHERE session = ?)`,
      session,
    ],
    [
      `owner IN (SELECT owner FROM originals WHERE handle = ?)
       OR authority IN (SELECT authority FROM decision_digests WHERE handle = ?)`,
      handle,
    ],
  ]);
}

/** Erasing a whole session also prevents new branches and epochs, which would store its results again. */
function eraseScope(store: Store, { authority, principal, namespace }: ScopeRow, filter: ErasureFilter) {
  const { scopeSessionId: sessionId = filter.session, handle } = filter;
  return sessionId !== undefined && handle === undefined && namespace
    ? deleteSessionScopes(store, authority, { principal, namespace, sessionId })
    : deleteScopes(store, [authority]);
}

/** Middleware usage is summed by principal and namespace, so no row belongs to a session or a handle. */
async function findUsageGroups(store: Store, { principal, namespace, session, handle }: ErasureFilter) {
  if (session !== undefined || handle !== undefined) return [];
  return selectRows<Omit<ScopeRow, 'authority'>>(
    store,
    'SELECT DISTINCT principal, namespace FROM middleware_usage WHERE 1 = 1',
    [
      ['principal = ?', principal && sanitizeLabel(principal)],
      ['namespace = ?', namespace],
    ],
  );
}

/** A result's later decisions have the key of its first one with a numeric suffix. */
const getResultKey = (decisionKey: string) => decisionKey.replace(/\.\d+$/, '');

interface DecisionRow {
  id: number;
  owner: string;
  key: string;
  handle: string | null;
}

/** Selects whole results: all their decisions, and their originals under a marker's handle and a stub's. */
async function findProviderRows(store: Store, { principal, namespace, session, handle }: ErasureFilter) {
  if (namespace !== undefined) return { decisions: [], handles: [] };
  const ownerCriterion: Criterion = ['owner = ?', principal && getPrincipalOwner(principal)];
  const selectDecisions = (...criteria: Criterion[]) =>
    selectRows<DecisionRow>(
      store,
      `SELECT id, owner, key, handle FROM decisions WHERE ${UNSCOPED_CONDITION}`,
      criteria,
    );

  let decisions = await selectDecisions(
    ownerCriterion,
    ['session = ?', session && sanitizeLabel(session)],
    ['handle = ? OR (owner, key) IN (SELECT owner, decision_key FROM originals WHERE handle = ?)', handle],
  );
  const [match] = decisions;
  if (handle !== undefined && match) {
    const resultKey = getResultKey(match.key);
    decisions = await selectDecisions(
      ['owner = ?', match.owner],
      [`substr(key, 1, ${resultKey.length}) = ?`, resultKey],
    );
  }

  const decisionHandles = new Set(decisions.map((decision) => decision.handle));
  const decisionKeys = new Set(decisions.map(({ owner, key }) => `${owner} ${getResultKey(key)}`));
  const originals = await selectRows<{ handle: string; owner: string; decision_key: string | null }>(
    store,
    `SELECT handle, owner, decision_key FROM originals WHERE ${UNSCOPED_CONDITION}`,
    [ownerCriterion],
  );
  const selectedOriginals = originals.filter(
    (original) =>
      decisionHandles.has(original.handle) ||
      decisionKeys.has(`${original.owner} ${original.decision_key}`) ||
      (session === undefined && (handle === undefined || original.handle === handle)),
  );
  return { decisions, handles: selectedOriginals.map((original) => original.handle) };
}

/** Only the operator's results and sessions have annotations. */
async function findAnnotationKeys(store: Store, filter: ErasureFilter, decisions: DecisionRow[], handles: string[]) {
  const { principal, namespace, session, handle } = filter;
  if (namespace !== undefined || (principal && getPrincipalOwner(principal) !== OPERATOR_OWNER)) return [];
  const rows = await store.sql.query<{ key: string; retrieved_handle: string }>(
    'SELECT key, retrieved_handle FROM annotations',
  );
  if (session === undefined && handle === undefined) return rows.map(({ key }) => key);
  const keys = new Set(decisions.filter(({ owner }) => owner === OPERATOR_OWNER).map(({ key }) => key));
  if (session !== undefined && handle === undefined) keys.add(getSessionKey(session));
  const erasedHandles = new Set(handles);
  return rows.filter((row) => keys.has(row.key) || erasedHandles.has(row.retrieved_handle)).map(({ key }) => key);
}

async function eraseInBatches<Item, Row>(
  { sql }: Store,
  items: Item[],
  eraseBatch: (query: SqlQuery, batch: Item[]) => Promise<Row[]>,
): Promise<number> {
  let rowCount = 0;
  for (let start = 0; start < items.length; start += BATCH_ROWS) {
    const rows = await sql.transaction(
      async (query) => {
        // Every replica then checks its cached decisions against the store before it uses them again.
        await query(`UPDATE totals SET value = value + 1 WHERE name = 'prunes'`);
        return eraseBatch(query, items.slice(start, start + BATCH_ROWS));
      },
      { freesSpace: true },
    );
    rowCount += rows.length;
    await yieldToWriters(sql);
  }
  return rowCount;
}

function eraseDecisions(query: SqlQuery, decisions: DecisionRow[]) {
  const ids = decisions.map(({ id }) => id);
  const statement = `UPDATE decisions SET form = substr(form, 1, 0), contested = 1 WHERE form IS NOT NULL
    AND (length(form) > 0 OR contested IS NULL) AND id IN (?) RETURNING id`;
  return queryInBatches(query, statement, [], ids);
}

/**
 * Finds what `filter` selects, without changing it. `erase` resolves to what it deleted; its `isErased` is as for
 * `pruneStore`. If it is interrupted, running the same erasure again completes it.
 */
export async function planErasure(store: Store, filter: ErasureFilter) {
  const scopes = await findScopes(store, filter);
  const { decisions, handles } = await findProviderRows(store, filter);
  const annotationKeys = await findAnnotationKeys(store, filter, decisions, handles);
  const usageGroups = await findUsageGroups(store, filter);

  async function erase() {
    // Decisions go first: while one is valid, a request that replays it would store its original again.
    const deleted = {
      replacements: await eraseInBatches(store, decisions, eraseDecisions),
      originals: await eraseInBatches(store, handles, (query, batch) =>
        queryInBatches(query, 'DELETE FROM originals WHERE handle IN (?) RETURNING handle', [], batch),
      ),
      scopes: scopes.length,
    };
    await eraseInBatches(store, annotationKeys, (query, batch) =>
      queryInBatches(query, 'DELETE FROM annotations WHERE key IN (?)', [], batch),
    );
    for (const scope of scopes) {
      const outcome = await eraseScope(store, scope, filter);
      deleted.originals += outcome.deleted.originals;
      deleted.replacements += outcome.deleted.grants;
    }
    for (const { principal, namespace } of usageGroups) {
      const statement = 'DELETE FROM middleware_usage WHERE principal = ? AND namespace = ?';
      await store.sql.transaction((query) => query(statement, [principal, namespace]));
    }
    await store.sql.transaction((query) => query(`UPDATE totals SET value = value + 1 WHERE name = 'erasures'`), {
      flush: true,
    });
    return { deleted, isErased: await compactStore(store) };
  }

  const isEmpty = [decisions, handles, scopes, annotationKeys, usageGroups].every(({ length }) => length === 0);
  return { isEmpty, matched: { results: decisions.length, originals: handles.length, scopes: scopes.length }, erase };
}
