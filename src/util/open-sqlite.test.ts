import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { openSqlite } from './open-sqlite.ts';
import { Database } from './sqlite-database.ts';

const INITIAL_MIGRATION = 'CREATE TABLE notes (text TEXT);';
const createDatabasePath = () => join(createTempDirectory(), 'ours.db');
const openTestDatabase = (path, ...migrations) =>
  openSqlite({ path, applicationId: 7, migrations: [INITIAL_MIGRATION, ...migrations], busyTimeoutMs: 0 });

test('restricts the database file and its sidecars to mode 0600, even if they existed', () => {
  const path = createDatabasePath();
  writeFileSync(path, '');
  chmodSync(path, 0o644);
  using database = openTestDatabase(path);
  database.exec(`INSERT INTO notes VALUES ('a')`);
  const modes = readdirSync(dirname(path)).map((name) => statSync(join(dirname(path), name)).mode & 0o777);
  assert.deepEqual(modes, [0o600, 0o600, 0o600]);
});

test('rejects a symlink or a directory as the database file or a sidecar', () => {
  for (const suffix of ['', '-wal', '-shm']) {
    const path = createDatabasePath();
    symlinkSync(join(dirname(path), 'elsewhere'), path + suffix);
    assert.throws(() => openTestDatabase(path), /symlink or not a regular file/);
  }
  const path = createDatabasePath();
  mkdirSync(path);
  assert.throws(() => openTestDatabase(path), /not a regular file/);
});

test("does not write to another program's database", () => {
  const path = createDatabasePath();
  new Database(path).exec('CREATE TABLE theirs (a)');
  const before = readFileSync(path);
  assert.throws(() => openTestDatabase(path), /another program's database/);
  assert.deepEqual(readFileSync(path), before);
});

test('migrates an older format atomically, and rejects a newer format', () => {
  const path = createDatabasePath();
  openTestDatabase(path).exec(`INSERT INTO notes VALUES ('kept')`);
  assert.throws(() => openTestDatabase(path, 'ALTER TABLE notes ADD seen; NONSENSE'), /syntax error/);
  using database = openTestDatabase(path, 'ALTER TABLE notes ADD seen DEFAULT 1');
  assert.deepEqual({ ...database.prepare('SELECT * FROM notes').get() }, { text: 'kept', seen: 1 });
  assert.throws(() => openTestDatabase(path), /newer caveman-ts \(format 2\)\. Upgrade/);
});
