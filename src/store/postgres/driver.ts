// The Postgres driver, for a store that replicas share.
import pg, { type PoolClient } from 'pg';
import { createSemaphore } from '../../util/semaphore.ts';
import { getErrorCode, getErrorMessage, UserError } from '../../util/user-error.ts';
import type { SqlDriver, SqlQuery, SqlValue } from '../sql.ts';
import { buildConnectionString } from './database-url.ts';
import { migrateDatabase } from './migrate.ts';
import { createOutageMonitor, DatabaseUnavailableError } from './outage-monitor.ts';

const MAX_CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 5000;
const IDLE_TIMEOUT_MS = 60_000;
const MAX_ATTEMPTS = 4;
/**
 * The timeout releases the locks of a replica that hangs in a transaction, so that it cannot block the others. A commit
 * is synchronous whatever the server's default; a stricter `remote_apply` is kept.
 */
const BEGIN_STATEMENT = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s';
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply'`;
/** The probe references the tables, so that one that is locked for maintenance also counts as an outage. */
const PROBE_STATEMENT = 'SELECT 1 FROM decisions, originals, totals LIMIT 0';

/** The connection failed, or the server is at its connection limit, stopping, starting, or no longer the primary. */
const UNAVAILABLE_SQLSTATE = /^(?:080..|57P0.|53300|25006|25P03)$/;
const CONFLICT_SQLSTATE = /^(?:40001|40P01)$/;
const TLS_OR_AUTH_ERROR = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|does not support SSL|SASL/;

const { INT8, NUMERIC } = pg.types.builtins;
const types = new pg.TypeOverrides();
for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);

const preparedStatements = new Map<string, { name: string; text: string }>();

/** Converts `?` to numbered placeholders, and names the statement so that each connection plans it once. */
function prepareStatement(statement: string) {
  let placeholderCount = 0;
  const text = statement.replace(/'[^']*'|\?/g, (match) => (match === '?' ? `$${++placeholderCount}` : match));
  return { name: `caveman_${preparedStatements.size}`, text };
}

const isUnavailableError = (error: unknown) =>
  !(error instanceof pg.DatabaseError) || UNAVAILABLE_SQLSTATE.test(error.code ?? '');

function createConnectionError(error: unknown): UserError {
  if (isUnavailableError(error) && !TLS_OR_AUTH_ERROR.test(`${getErrorCode(error)} ${getErrorMessage(error)}`))
    return new DatabaseUnavailableError(error);
  return new UserError(`Postgres cannot be used: ${getErrorMessage(error)}. Check CAVEMAN_MIDDLEWARE_DATABASE_URL.`);
}

const rethrowQueryError = (error: unknown) =>
  Promise.reject(isUnavailableError(error) ? new DatabaseUnavailableError(error) : error);

function createClientQuery(client: PoolClient): SqlQuery {
  return async (statement, values: readonly SqlValue[] = []) => {
    const config = { ...preparedStatements.getOrInsertComputed(statement, prepareStatement), values: [...values] };
    return (await client.query(config).catch(rethrowQueryError)).rows;
  };
}

async function runInTransaction<Result>(client: PoolClient, work: () => Promise<Result>): Promise<Result> {
  await client.query(BEGIN_STATEMENT).catch(rethrowQueryError);
  try {
    const result = await work();
    await client.query('COMMIT').catch(rethrowQueryError);
    return result;
  } catch (error) {
    if (!(error instanceof DatabaseUnavailableError)) await client.query('ROLLBACK').catch(rethrowQueryError);
    throw error;
  }
}

export interface PostgresOptions {
  /** How long operations wait for recovery, measured from the start of an outage. */
  outageTimeoutMs: number;
  /** How long a statement may take before the database counts as unavailable. Unlimited if undefined. */
  queryTimeoutMs?: number;
}

export interface PostgresSql extends SqlDriver {
  /** Returns an `Sql` on the same connection pool with a shorter outage timeout. */
  withOutageTimeout(outageTimeoutMs: number): SqlDriver;
}

export function createPostgresDriver(url: string, { outageTimeoutMs, queryTimeoutMs }: PostgresOptions): PostgresSql {
  const pool = new pg.Pool({
    connectionString: buildConnectionString(url),
    fallback_application_name: 'caveman',
    // One more for the probe.
    max: MAX_CONNECTIONS + 1,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idleTimeoutMillis: IDLE_TIMEOUT_MS,
    query_timeout: queryTimeoutMs,
    allowExitOnIdle: true,
    keepAlive: true,
    types,
  });
  // A broken connection also rejects the statement that uses it, and the error is handled there.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const outageMonitor = createOutageMonitor(() =>
    runWithConnection((client) => createClientQuery(client)(PROBE_STATEMENT)),
  );
  let migration: Promise<void> | undefined;

  async function runWithConnection<Result>(work: (client: PoolClient) => Promise<Result>): Promise<Result> {
    const client = await pool.connect().catch((error) => Promise.reject(createConnectionError(error)));
    let isBroken = false;
    try {
      return await work(client);
    } catch (error) {
      isBroken = error instanceof DatabaseUnavailableError;
      throw error;
    } finally {
      client.release(isBroken);
    }
  }

  function ensureMigrated(): Promise<void> {
    const rethrowAsUserError = (error: unknown) =>
      Promise.reject(error instanceof UserError ? error : createConnectionError(error));
    migration ??= runWithConnection((client) =>
      runInTransaction(client, () => migrateDatabase(client).catch(rethrowAsUserError)),
    ).catch((error) => {
      migration = undefined;
      throw error;
    });
    return migration;
  }

  // Operations queue here and not in the pool, whose connection timeout would report high load as an outage.
  const acquirePermit = createSemaphore(MAX_CONNECTIONS);

  async function runWithRetry<Result>(
    work: (client: PoolClient) => Promise<Result>,
    outageTimeoutMs: number,
  ): Promise<Result> {
    const deadline = performance.now() + outageTimeoutMs + (queryTimeoutMs ?? Infinity);
    for (let attempts = 0; ;) {
      await outageMonitor.waitForRecovery(outageTimeoutMs);
      using _permit = await acquirePermit();
      if (outageMonitor.isOngoing) continue;
      if (performance.now() > deadline) throw new DatabaseUnavailableError('timed out waiting for a connection');
      try {
        await ensureMigrated();
        return await runWithConnection(work);
      } catch (error) {
        if (error instanceof DatabaseUnavailableError) outageMonitor.reportOutage(error);
        const isTransient =
          error instanceof DatabaseUnavailableError || CONFLICT_SQLSTATE.test(getErrorCode(error) ?? '');
        if (!isTransient || ++attempts === MAX_ATTEMPTS) throw error;
      }
    }
  }

  const createSql = (timeoutMs: number): SqlDriver => ({
    name: 'postgres',
    query: (statement, values) => runWithRetry((client) => createClientQuery(client)(statement, values), timeoutMs),
    // Every commit is flushed: a commit lost in a crash would change a conversation's history.
    transaction: (work) =>
      runWithRetry((client) => runInTransaction(client, () => work(createClientQuery(client))), timeoutMs),
    async close() {
      outageMonitor[Symbol.dispose]();
      if (!pool.ending) await pool.end();
    },
  });
  return {
    ...createSql(outageTimeoutMs),
    withOutageTimeout: (timeoutMs) => createSql(Math.min(timeoutMs, outageTimeoutMs)),
  };
}
