import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../../../test/support/real-agents.ts';
import { createCleanEnv, runBin } from '../../../test/support/run-bin.ts';
import { startServer } from '../../../test/support/start-server.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';

const createEnv = (home) => createCleanEnv(home, { PATH: '', CAVEMAN_LISTEN: '127.0.0.1:0' });

async function runDoctorCommand(env) {
  const { status, stdout } = await runBin('caveman', ['doctor', '--json'], { env });
  const results = JSON.parse(stdout);
  const failures = Object.fromEntries(results.flatMap(({ name, ok, detail }) => (ok ? [] : [[name, detail]])));
  return { status, failures, names: results.map(({ name }) => name) };
}

test('a healthy installation passes every check, and uninstall removes everything except the data', async () => {
  const env = createEnv(createTempDirectory());
  await runBin('caveman', ['setup', 'Claude'], { env });
  await runBin('caveman', ['init'], { env });
  assert.deepEqual(await runDoctorCommand(env), {
    status: 0,
    failures: {},
    names: ['settings', 'store', 'listener', 'proxy', 'hook', 'claude', 'memory'],
  });

  await runBin('caveman', ['skills', 'install', 'caveman'], { env });
  assert.ok(existsSync(join(env.HOME, '.claude/skills/caveman')));
  writeFiles(env.HOME, { '.gemini/settings.json': '{' });
  const removed = await runBin('caveman', ['uninstall'], { env });
  assert.match(removed.stderr, /settings\.json is not valid JSON/);
  for (const removedPath of ['settings.json', 'skills/caveman'])
    assert.ok(!existsSync(join(env.HOME, '.claude', removedPath)), removedPath);
  assert.ok(readFileSync(join(env.HOME, '.caveman/caveman-ts.db')).length > 0);
});

test('reports each failed check with its remediation', async () => {
  const env = createEnv(createTempDirectory());
  const closedServer = await startServer(() => {});
  await closedServer.close();
  await runBin('caveman', ['setup', 'codex'], { env });
  const config = join(env.HOME, '.codex/config.toml');
  writeFileSync(config, readFileSync(config, 'utf8').replace(/command = .*/, 'command = "/an/older/node"'));
  writeFiles(env.HOME, {
    '.caveman/caveman-ts.db': 'not a database, but long enough to be taken for one',
    '.claude/settings.json': { env: { ANTHROPIC_BASE_URL: closedServer.url } },
  });

  const { status, failures } = await runDoctorCommand({ ...env, CAVEMAN_DISABLED_TRANSFORMS: 'nonsense' });
  assert.equal(status, 1);
  assert.deepEqual(Object.keys(failures), ['settings', 'store', 'claude', 'codex']);
  assert.match(failures.settings, /nonsense/);
  assert.match(failures.store, /Move the damaged file away/);
  assert.match(failures.claude, /ANTHROPIC_BASE_URL .* which accepts no connections\. Remove it/);
  assert.match(failures.codex, /`caveman setup codex` .* Run it again/);
});
