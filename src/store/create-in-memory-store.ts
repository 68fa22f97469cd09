import type { StatementSync } from 'node:sqlite';
import { createMutex } from '../util/mutex.ts';
import { Database } from '../util/sqlite-database.ts';
import type { SqlDriver, SqlQuery, SqlValue } from './sql.ts';
import { MIGRATIONS } from './sqlite.ts';
import { createStore, type Store } from './store.ts';

/** Returns an empty store for a simulation. It has no file and no quota, and a failed transaction is not rolled back. */
export function createInMemoryStore(): Store {
  const [database, statements, mutex] = [new Database(':memory:'), new Map<string, StatementSync>(), createMutex()];
  database.exec(MIGRATIONS.join(''));
  const query: SqlQuery = async <Row>(statement: string, values: readonly SqlValue[] = []) =>
    statements.getOrInsertComputed(statement, () => database.prepare(statement)).all(...values) as Row[];
  const driver: SqlDriver = {
    name: 'sqlite',
    query,
    transaction: (work) => mutex.runExclusive(() => work(query)),
    close: async () => database.close(),
  };
  return createStore(driver, Infinity);
}
