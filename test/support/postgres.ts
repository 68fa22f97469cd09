// Starts a dedicated Postgres server on a free loopback port.
import { execFile, execFileSync } from 'node:child_process';
import { chownSync, globSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { startServer } from './start-server.ts';
import { createTempDirectory } from './temp-directory.ts';

const PASSWORD = 'made-up-password';
/** Debian does not put the server binaries on PATH. */
const BIN_DIRECTORY = globSync('/usr/lib/postgresql/*/bin').sort().at(-1) ?? '';

/** Postgres refuses to run as root, so root runs it as the `postgres` user. */
const getPostgresId = (flag) => Number(execFileSync('id', [flag, 'postgres']));
const user = process.getuid?.() === 0 ? { uid: getPostgresId('-u'), gid: getPostgresId('-g') } : undefined;

/**
 * `certificate` enables TLS. With `fsync` false the server is faster, and a crash of the server process still loses no
 * data.
 */
export async function startPostgres({ certificate, fsync = false } = {}) {
  const directory = createTempDirectory();
  const dataDirectory = join(directory, 'data');
  const runProgram = (program, ...args) =>
    promisify(execFile)(join(BIN_DIRECTORY, program), args, { ...user, cwd: directory });
  function provisionPath(path, content) {
    if (content) writeFileSync(path, content, { mode: 0o600 });
    if (user) chownSync(path, user.uid, user.gid);
    return path;
  }

  const passwordFile = provisionPath(join(provisionPath(directory), 'password'), PASSWORD);
  await runProgram(
    'initdb',
    '-D',
    dataDirectory,
    '-U',
    'caveman',
    '-A',
    'scram-sha-256',
    '--pwfile',
    passwordFile,
    '-N',
    '-E',
    'UTF8',
  );
  const portReservation = await startServer(() => {});
  await portReservation.close();
  const settings = [
    "listen_addresses = '127.0.0.1'",
    `port = ${portReservation.host.split(':')[1]}`,
    "unix_socket_directories = ''",
    `fsync = ${fsync}`,
  ];
  if (certificate) {
    provisionPath(join(dataDirectory, 'server.crt'), certificate.cert);
    provisionPath(join(dataDirectory, 'server.key'), certificate.key);
    settings.push('ssl = on');
  }
  provisionPath(join(dataDirectory, 'postgresql.auto.conf'), settings.join('\n'));

  const getDatabaseUrl = (name) => `postgres://caveman:${PASSWORD}@${portReservation.host}/${name}`;
  const start = () => runProgram('pg_ctl', '-D', dataDirectory, '-l', join(directory, 'log'), '-w', 'start');
  /** Mode `immediate` simulates a crash: the next start recovers from the write-ahead log. */
  const stop = (mode = 'fast') => runProgram('pg_ctl', '-D', dataDirectory, '-m', mode, '-w', 'stop');
  let databaseCount = 0;

  async function query(url, statement) {
    const client = new pg.Client(url);
    await client.connect();
    return client
      .query(statement)
      .then(({ rows }) => rows)
      .finally(() => client.end());
  }

  await start();
  return {
    start,
    stop,
    query,
    /** Resolves to the URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${++databaseCount}`;
      await query(getDatabaseUrl('postgres'), `CREATE DATABASE ${name}`);
      return getDatabaseUrl(name);
    },
    [Symbol.asyncDispose]: () => stop('immediate').catch(() => {}),
  };
}
