// Migrates a Postgres database to this release's format. An advisory lock serializes replicas that start concurrently.
import type { ClientBase } from 'pg';
import { getErrorCode, UserError } from '../../util/user-error.ts';
import { buildMigrations } from '../schema.ts';

const ADVISORY_LOCK_ID = 0x43765473;
const DUPLICATE_TABLE = '42P07';

/**
 * A single counter row would serialize the commits of all replicas. So the counter is sharded: a writer updates any
 * unlocked row with that name, or inserts one, and readers sum the rows.
 */
const ORIGINAL_TRIGGERS = `
ALTER TABLE totals DROP CONSTRAINT totals_pkey, ADD COLUMN id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
CREATE FUNCTION count_original_bytes() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE change BIGINT := (SELECT sum(bytes) FROM changed) * TG_ARGV[0]::BIGINT;
BEGIN
  IF change IS NULL THEN RETURN NULL; END IF;
  UPDATE totals SET value = value + change
    WHERE id = (SELECT id FROM totals WHERE name = 'original_bytes' LIMIT 1 FOR UPDATE SKIP LOCKED);
  IF NOT FOUND THEN INSERT INTO totals (name, value) VALUES ('original_bytes', change); END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER originals_insert AFTER INSERT ON originals REFERENCING NEW TABLE AS changed
  FOR EACH STATEMENT EXECUTE FUNCTION count_original_bytes('1');
CREATE TRIGGER originals_delete AFTER DELETE ON originals REFERENCING OLD TABLE AS changed
  FOR EACH STATEMENT EXECUTE FUNCTION count_original_bytes('-1');
`;

const REPLACEMENT_TRIGGERS = `
CREATE FUNCTION count_replacement_bytes() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE change BIGINT := coalesce(length(NEW.form), 0) - coalesce(length(OLD.form), 0);
BEGIN
  IF change = 0 THEN RETURN NULL; END IF;
  UPDATE totals SET value = value + change
    WHERE id = (SELECT id FROM totals WHERE name = 'replacement_bytes' LIMIT 1 FOR UPDATE SKIP LOCKED);
  IF NOT FOUND THEN INSERT INTO totals (name, value) VALUES ('replacement_bytes', change); END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER decisions_change AFTER INSERT OR DELETE OR UPDATE OF form ON decisions
  FOR EACH ROW EXECUTE FUNCTION count_replacement_bytes();
`;

const MIGRATIONS = buildMigrations(
  { blob: 'BYTEA', serial: 'BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY' },
  { originals: ORIGINAL_TRIGGERS, replacements: REPLACEMENT_TRIGGERS },
);

/** Must run inside a transaction, whose end releases the lock. */
export async function migrateDatabase(client: ClientBase): Promise<void> {
  await client.query(`SELECT pg_advisory_xact_lock(${ADVISORY_LOCK_ID})`);
  const formatTable = await client.query(`SELECT to_regclass('caveman_ts_format') AS name`);
  if (!formatTable.rows[0].name) await client.query('CREATE TABLE caveman_ts_format (version BIGINT PRIMARY KEY)');
  const { version } = (await client.query('SELECT count(*) AS version FROM caveman_ts_format')).rows[0];
  if (version > MIGRATIONS.length) {
    throw new UserError(
      `The database was written by a newer caveman-ts (format ${version}). Upgrade this installation.`,
    );
  }
  for (const [index, script] of MIGRATIONS.entries().drop(version)) {
    await client.query(`${script}; INSERT INTO caveman_ts_format VALUES (${index + 1})`).catch((error) => {
      if (getErrorCode(error) !== DUPLICATE_TABLE) throw error;
      throw new UserError(
        `The database contains another program's tables (${error.message}). Use a dedicated database or schema.`,
      );
    });
  }
}
