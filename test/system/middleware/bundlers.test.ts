// The embedded runtime inside an application's bundle, with the packed tarball and a real Next.js build.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { buildSync } from 'esbuild';
import { createCleanEnv } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createPackedProject, ROOT, runCommand } from './packed-project.ts';

const FRAMEWORKS_DIRECTORY = join(ROOT, 'test/frameworks');
const NEXT_BIN = join(FRAMEWORKS_DIRECTORY, 'node_modules/next/dist/bin/next');
const EXPECTED_OUTCOME = { status: 'applied', isOriginalRetrieved: true };

const project = await createPackedProject('test/frameworks', 'test/frameworks/next-app');
const createEnv = (overrides) => ({
  ...createCleanEnv(createTempDirectory(), { NEXT_TELEMETRY_DISABLED: '1' }),
  CAVEMAN_HOME: '',
  TMPDIR: createTempDirectory(),
  ...overrides,
});
/** A home below a regular file, which not even root can create. */
const UNWRITABLE_HOME = join(import.meta.filename, 'home');

async function findFreePort() {
  await using server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server.address().port;
}

async function startNextServer(t, args, cwd, env) {
  const port = await findFreePort();
  const child = spawn(process.execPath, args, { cwd, env: { ...env, PORT: `${port}`, HOSTNAME: '127.0.0.1' } });
  t.after(() => child.kill('SIGKILL'));
  let output = '';
  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (chunk) => {
        output += chunk;
        if (output.includes('Ready')) resolve();
      });
    child.once('exit', () => reject(new Error(output)));
  });
  return {
    getOutcome: async (route = 'chat') => (await fetch(`http://127.0.0.1:${port}/${route}`)).json(),
    getOutput: () => output,
  };
}

for (const bundler of ['turbopack', 'webpack'])
  describe(`Next.js with ${bundler}`, () => {
    const createNextEnv = (overrides) => createEnv({ BUNDLER: bundler, ...overrides });
    before(() =>
      runCommand(process.execPath, [NEXT_BIN, 'build', `--${bundler}`], { cwd: project, env: createNextEnv() }),
    );

    test('next start compresses and retrieves with no bundler configuration', async (t) => {
      const server = await startNextServer(t, [NEXT_BIN, 'start', '-H', '127.0.0.1'], project, createNextEnv());
      assert.deepEqual(await server.getOutcome(), EXPECTED_OUTCOME);
      assert.doesNotMatch(server.getOutput(), /caveman:/);
      if (bundler === 'turbopack') assert.match(await server.getOutcome('edge'), /requires Node.*`endpoint`/);
    });

    test('the standalone output works elsewhere, with an unwritable home and one warning', async (t) => {
      const directory = createTempDirectory();
      cpSync(join(project, `.next-${bundler}/standalone`), directory, { recursive: true, verbatimSymlinks: true });
      const env = createNextEnv({ HOME: UNWRITABLE_HOME });
      const serverPath = join(project.replace(FRAMEWORKS_DIRECTORY, directory), 'server.js');
      const server = await startNextServer(t, [serverPath], directory, env);
      for (const _ of [1, 2]) assert.deepEqual(await server.getOutcome(), EXPECTED_OUTCOME);
      assert.equal(server.getOutput().match(/caveman: the home directory is not writable/g).length, 1);
      assert.ok(readdirSync(join(env.TMPDIR, `caveman-ts-${process.getuid()}`)).includes('caveman-ts.db'));
    });
  });

describe('a CommonJS bundle', () => {
  const outfile = join(createTempDirectory(), 'handler.cjs');
  const contents = `
    import { GET } from './app/chat/route.js';
    GET().then(GET).then((response) => response.text()).then(console.log);`;
  before(() => {
    buildSync({
      stdin: { contents, resolveDir: project },
      bundle: true,
      platform: 'node',
      external: ['ai'],
      outfile,
      logLevel: 'error',
    });
  });
  const runBundle = (env) => spawnSync(process.execPath, [outfile], { env, encoding: 'utf8' });

  test('compresses and retrieves without node_modules', () => {
    const { stdout, stderr } = runBundle(createEnv());
    assert.deepEqual([stderr, JSON.parse(stdout)], ['', EXPECTED_OUTCOME]);
  });

  test('warns once if the configured home is unwritable, or the temporary one is not private', () => {
    const sharedTempEnv = createEnv({ HOME: UNWRITABLE_HOME });
    mkdirSync(join(sharedTempEnv.TMPDIR, `caveman-ts-${process.getuid()}`), { mode: 0o755 });
    for (const env of [createEnv({ CAVEMAN_HOME: UNWRITABLE_HOME }), sharedTempEnv]) {
      const { stdout, stderr } = runBundle(env);
      assert.equal(JSON.parse(stdout).status, 'skipped');
      assert.match(stderr, /^caveman: the embedded runtime is unavailable[^\n]*\n$/);
    }
  });
});
