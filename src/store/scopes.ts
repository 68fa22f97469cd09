// The lifecycle of a middleware scope: opened on first use, renewed by use, then deleted or expired with all its data.
import { hash } from 'node:crypto';
import { eraseDeletedRows } from './reclaim-space.ts';
import { saveDecisionDigests } from './scopes-digests.ts';
import { insertRow, queryInBatches, type SqlQuery } from './sql.ts';
import { type Store, sanitizeLabel } from './store.ts';

const TOMBSTONE_TTL_MS = 7 * 86_400_000;
/** The row of an expired scope is kept for this long if it has decision digests. */
const DIGEST_TTL_MS = 90 * 86_400_000;
/** For this long after a scope has ended, a slow request on another replica may still write to it. */
const LATE_WRITE_WINDOW_MS = 600_000;
const SWEEP_BATCH_SIZE = 100;
const SCOPE_COLUMNS = 'authority, owner, state, created_at AS "createdAt", ends_at AS "endsAt", revision';

export interface StoredScope {
  /** The scope key: the hash of the principal and the four scope tokens. */
  authority: string;
  /** Random, so that rows left over from an earlier scope with the same `authority` are never found again. */
  owner: string;
  state: 'live' | 'deleted' | 'expired';
  createdAt: number;
  /** When it will expire, or when it ended. */
  endsAt: number;
  /** Incremented whenever a decision is reverted, which tells other replicas to invalidate their caches. */
  revision: number;
}

/** Identifies a session, which has one scope for each branch and cache epoch. */
export interface SessionIdentity {
  principal: string;
  namespace: string;
  sessionId: string;
}

export interface Retention {
  slidingMs: number;
  maxMs: number;
}

export interface DeletionCounts {
  scopes: number;
  choices: number;
  grants: number;
  originals: number;
}

/** The `authority` of the tombstone that a deleted session has in addition to those of its scopes. */
const computeSessionKey = ({ principal, namespace, sessionId }: SessionIdentity) =>
  hash('sha256', JSON.stringify([principal, namespace, sessionId]));

function insertScope(query: SqlQuery, scopeKey: string, session: SessionIdentity, state: string, ttlMs: number) {
  const now = Date.now();
  const row = {
    authority: scopeKey,
    owner: crypto.randomUUID(),
    principal: sanitizeLabel(session.principal),
    namespace: session.namespace,
    session_hash: hash('sha256', session.sessionId),
    state,
    created_at: now,
    ends_at: now + ttlMs,
    revision: 0,
    used_rows: 0,
    used_bytes: 0,
  };
  return insertRow(query, 'scopes', row, 'ON CONFLICT DO NOTHING');
}

async function selectScope(query: SqlQuery, scopeKey: string): Promise<StoredScope | undefined> {
  return (await query<StoredScope>(`SELECT ${SCOPE_COLUMNS} FROM scopes WHERE authority = ?`, [scopeKey]))[0];
}

async function deleteOwnerRows(query: SqlQuery, owner: string): Promise<Omit<DeletionCounts, 'scopes'>> {
  const decisions = await query<{ lossy: number }>('DELETE FROM decisions WHERE owner = ? RETURNING lossy', [owner]);
  const originals = await query('DELETE FROM originals WHERE owner = ? RETURNING bytes', [owner]);
  await query('DELETE FROM manifests WHERE owner = ?', [owner]);
  await query('DELETE FROM receipts WHERE owner = ?', [owner]);
  return {
    choices: decisions.length,
    grants: decisions.filter(({ lossy }) => lossy).length,
    originals: originals.length,
  };
}

/** A scope past `endsAt` is returned as expired for `TOMBSTONE_TTL_MS`, whether or not it has been swept. */
export async function findScope({ sql }: Store, scopeKey: string): Promise<StoredScope | undefined> {
  const scope = await selectScope(sql.query, scopeKey);
  if (!scope || scope.state === 'deleted') return scope;
  if (scope.endsAt <= Date.now() - TOMBSTONE_TTL_MS) return undefined;
  return scope.endsAt <= Date.now() ? { ...scope, state: 'expired' } : scope;
}

/**
 * Creates a scope, replacing an expired one if there is one. Resolves to the stored scope, which may be an existing
 * one, and is deleted if its session is.
 */
export async function openScope(
  store: Store,
  scopeKey: string,
  session: SessionIdentity,
  retention: Retention,
): Promise<StoredScope> {
  const { sql } = store;
  const previousScope = await selectScope(sql.query, scopeKey);
  if (previousScope) await saveDecisionDigests(store, previousScope.owner);
  const scope = await sql.transaction(async (query) => {
    const [expired] = await query<{ owner: string }>(
      `DELETE FROM scopes WHERE authority = ? AND (state = 'expired' OR (state = 'live' AND ends_at <= ?)) RETURNING owner`,
      [scopeKey, Date.now()],
    );
    if (expired) await deleteOwnerRows(query, expired.owner);
    await insertScope(query, scopeKey, session, 'live', Math.min(retention.slidingMs, retention.maxMs));
    return (await selectScope(query, scopeKey)) as StoredScope;
  });
  // This lookup follows the commit, and `deleteSessionScopes` commits its tombstone before it lists the scopes, so at
  // least one of two concurrent calls finds the other's row.
  if (!(await selectScope(sql.query, computeSessionKey(session)))) return scope;
  await deleteScopes(store, [scopeKey], session);
  return { ...scope, state: 'deleted' };
}

/**
 * Resolves to the new `endsAt`, or to undefined if the scope has ended. `shouldRecountUsage` also updates its row and
 * byte counts.
 */
export async function renewScope({ sql }: Store, scope: StoredScope, retention: Retention, shouldRecountUsage = false) {
  const endsAt = Math.min(Date.now() + retention.slidingMs, scope.createdAt + retention.maxMs);
  const buildOwnerSubquery = (expression: string, table: string) =>
    `(SELECT ${expression} FROM ${table} WHERE owner = scopes.owner)`;
  const usageAssignments = `, used_rows = ${buildOwnerSubquery('count(*)', 'decisions')} + ${buildOwnerSubquery('count(*)', 'receipts')},
    used_bytes = ${buildOwnerSubquery('coalesce(sum(bytes), 0)', 'originals')} + ${buildOwnerSubquery('coalesce(sum(length(form)), 0)', 'decisions')}`;
  const renewed = await sql.transaction((query) =>
    query(
      `UPDATE scopes SET ends_at = ?${shouldRecountUsage ? usageAssignments : ''} WHERE owner = ? AND state = 'live' RETURNING owner`,
      [endsAt, scope.owner],
    ),
  );
  return renewed.length > 0 ? endsAt : undefined;
}

/** Returns the rows and bytes in the live scopes of `principal`. Each scope counts as one row itself. */
export async function getPrincipalUsage({ sql }: Store, principal: string): Promise<{ rows: number; bytes: number }> {
  const [usage] = await sql.query<{ rows: number; bytes: number }>(
    `SELECT CAST(coalesce(sum(used_rows + 1), 0) AS BIGINT) AS "rows", CAST(coalesce(sum(used_bytes), 0) AS BIGINT) AS bytes
     FROM scopes WHERE principal = ? AND state = 'live' AND ends_at > ?`,
    [sanitizeLabel(principal), Date.now()],
  );
  return { rows: 0, bytes: 0, ...usage };
}

/** With `session`, an unknown scope gets a tombstone too, because its first request may still be in flight. */
export async function deleteScopes(store: Store, scopeKeys: string[], session?: SessionIdentity) {
  await store.writeQueue.flush();
  const outcome = await store.sql.transaction(
    async (query) => {
      const scopes: StoredScope[] = [];
      const deleted: DeletionCounts = { scopes: 0, choices: 0, grants: 0, originals: 0 };
      for (const scopeKey of scopeKeys) {
        if (session) await insertScope(query, scopeKey, session, 'deleted', 0);
        const scope = await selectScope(query, scopeKey);
        if (!scope) continue;
        await query(`UPDATE scopes SET state = 'deleted', ends_at = ? WHERE owner = ?`, [Date.now(), scope.owner]);
        await query('DELETE FROM decision_digests WHERE authority = ?', [scopeKey]);
        const counts = { scopes: Number(scope.state === 'live'), ...(await deleteOwnerRows(query, scope.owner)) };
        for (const name of Object.keys(counts) as (keyof DeletionCounts)[]) deleted[name] += counts[name];
        scopes.push(scope);
      }
      return { scopes, deleted };
    },
    { flush: true },
  );
  await eraseDeletedRows(store);
  return outcome;
}

/** Deletes `scopeKey` and every other scope of `session`, and prevents the session from opening new scopes. */
export async function deleteSessionScopes(store: Store, scopeKey: string, session: SessionIdentity) {
  const { sql } = store;
  const principal = sanitizeLabel(session.principal);
  await sql.transaction((query) => insertScope(query, computeSessionKey(session), session, 'deleted', 0));
  const rows = await sql.query<{ authority: string }>(
    'SELECT authority FROM scopes WHERE session_hash = ? AND principal = ? AND namespace = ?',
    [hash('sha256', session.sessionId), principal, session.namespace],
  );
  const outcome = await deleteScopes(
    store,
    [...new Set([scopeKey, ...rows.map((row) => row.authority)])].sort(),
    session,
  );
  // A format-1 scope with this session id may belong to another namespace, so it expires instead: its content is
  // erased, and its conversation can be resumed unless it belongs to `session`.
  const expiredRows = await sql.transaction((query) =>
    query(
      `UPDATE scopes SET ends_at = ? WHERE state = 'live' AND namespace = '' AND principal = ?
       AND owner IN (SELECT owner FROM decisions WHERE session = ?) RETURNING owner`,
      [Date.now(), principal, session.sessionId],
    ),
  );
  if (expiredRows.length > 0) await sweepScopes(store);
  return outcome;
}

/** Deletes the rows that a request wrote to a scope that ended while the request was running. */
export async function purgeOwner(store: Store, owner: string): Promise<void> {
  await store.writeQueue.flush();
  await store.sql.transaction((query) => deleteOwnerRows(query, owner));
  await eraseDeletedRows(store);
}

export async function filterLiveOwners({ sql }: Store, owners: string[]): Promise<Set<string>> {
  const statement = `SELECT owner FROM scopes WHERE state = 'live' AND owner IN (?)`;
  return new Set((await queryInBatches<{ owner: string }>(sql.query, statement, [], owners)).map(({ owner }) => owner));
}

/** Purges expired scopes and deletes old tombstones. It uses short transactions, because each one blocks requests. */
export async function sweepScopes(store: Store): Promise<void> {
  const now = Date.now();
  const endedCondition = `state IN ('deleted', 'expired')`;
  const buildExistsCondition = (table: string) => `EXISTS (SELECT 1 FROM ${table} WHERE owner = scopes.owner)`;
  const hasDigestsCondition = 'EXISTS (SELECT 1 FROM decision_digests WHERE authority = scopes.authority)';
  const oldScopeKeys = `SELECT authority FROM scopes WHERE state = 'expired' AND ends_at <= ?`;
  const steps: [condition: string, time: number, change?: string][] = [
    [`state = 'live' AND ends_at <= ?`, now, `UPDATE scopes SET state = 'expired'`],
    [
      `${endedCondition} AND ends_at > ? AND (${buildExistsCondition('decisions')} OR ${buildExistsCondition('originals')})`,
      now - LATE_WRITE_WINDOW_MS,
    ],
    [`${endedCondition} AND ends_at <= ? AND NOT ${hasDigestsCondition}`, now - TOMBSTONE_TTL_MS, 'DELETE FROM scopes'],
  ];
  if ((await store.sql.query(`${oldScopeKeys} LIMIT 1`, [now - DIGEST_TTL_MS])).length > 0) {
    const statement = `DELETE FROM decision_digests WHERE authority IN (${oldScopeKeys})`;
    await store.sql.transaction((query) => query(statement, [now - DIGEST_TTL_MS]));
  }
  let hasPurgedRows = false;
  for (const [condition, time, change] of steps) {
    const statement = `SELECT owner FROM scopes WHERE ${condition} LIMIT ${SWEEP_BATCH_SIZE}`;
    for (let rowCount = SWEEP_BATCH_SIZE; rowCount === SWEEP_BATCH_SIZE;) {
      const rows = await store.sql.query<{ owner: string }>(statement, [time]);
      for (const { owner } of rows) {
        await saveDecisionDigests(store, owner);
        await store.sql.transaction(async (query) => {
          // It may have been renewed since it was listed.
          const guardedStatement = `${change} WHERE owner = ? AND ${condition} RETURNING owner`;
          if (!change || (await query(guardedStatement, [owner, time])).length > 0) await deleteOwnerRows(query, owner);
        });
        await new Promise(setImmediate);
      }
      rowCount = rows.length;
      hasPurgedRows ||= rowCount > 0;
    }
  }
  if (hasPurgedRows) await eraseDeletedRows(store);
}
