import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createNoisyLog, createSourceFile, findHandle } from '../../test/support/conversation.ts';
import { createCleanEnv, runBin } from '../../test/support/run-bin.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { getStatePath, serializeState } from '../always-on/state.ts';
import { getStorePath } from '../store/open-store.ts';
import { Database } from '../util/sqlite-database.ts';
import { getHookArgs } from './setup-integration.ts';

const LOG = createNoisyLog(1, 300);

const createPayload = (stdout, { command = './serve', session = crypto.randomUUID(), ...response } = {}) =>
  JSON.stringify({
    session_id: session,
    tool_input: { command },
    tool_response: { stdout, stderr: 'careful', ...response },
  });

/** Returns the hook's parsed output, and asserts that it exits 0 with empty stderr. */
function runHook(home, input, env = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, getHookArgs(home), { input, env, encoding: 'utf8' });
  assert.deepEqual([status, stderr], [0, '']);
  return stdout ? JSON.parse(stdout) : undefined;
}

test('replaces only the output field of the tool response, and the original is retrievable', async () => {
  const home = createTempDirectory();
  writeFileSync(join(home, 'caveman.yaml'), 'mode: compress\n');
  const hookOutput = runHook(home, createPayload(LOG));
  const { stdout } = hookOutput.hookSpecificOutput.updatedToolOutput;
  assert.deepEqual(hookOutput, {
    hookSpecificOutput: { hookEventName: 'PostToolUse', updatedToolOutput: { stdout, stderr: 'careful' } },
  });
  assert.ok(stdout.length < LOG.length / 8);
  const retrieved = await runBin('caveman', ['retrieve', findHandle(stdout)], {
    env: createCleanEnv(home, { CAVEMAN_HOME: home }),
  });
  assert.equal(retrieved.stdout, LOG);
});

test('passes through the output of a command that is repeated immediately', () => {
  const home = createTempDirectory();
  const wasCompressed = ['a', 'b', 'a', 'a'].map(
    (session) => runHook(home, createPayload(LOG, { session })) !== undefined,
  );
  assert.deepEqual(wasCompressed, [true, true, false, true]);
});

test('passes through short output, file reads, retrieved text, persisted output and invalid payloads', () => {
  const home = createTempDirectory();
  const passthroughInputs = [
    createPayload('ok'),
    createPayload(createSourceFile(), { command: 'cat total.ts' }),
    createPayload(LOG, { command: 'caveman retrieve ccr_0123456789' }),
    createPayload(LOG, { persistedOutputPath: '/tmp/out' }),
    ...['', 'null', '{"tool_response"', JSON.stringify({ tool_response: LOG })],
  ];
  for (const input of passthroughInputs) assert.equal(runHook(home, input), undefined, input.slice(0, 120));
  for (const env of [{ CAVEMAN_WRAPPED: '{}' }, { CAVEMAN_MODE: 'record' }]) {
    assert.equal(runHook(home, createPayload(LOG), env), undefined);
  }
});

test("leaves an enabled agent's results to the proxy", () => {
  const home = createTempDirectory();
  const wasCompressed = ['claude', 'opencode'].map((agent) => {
    writeFileSync(getStatePath(home), serializeState({ agents: { [agent]: {} } }));
    return runHook(home, createPayload(LOG)) !== undefined;
  });
  assert.deepEqual(wasCompressed, [false, true]);
});

test('changes nothing if the store is corrupt or locked, or the settings are invalid', () => {
  const [corrupt, locked, broken] = [createTempDirectory(), createTempDirectory(), createTempDirectory()];
  writeFileSync(getStorePath(corrupt), 'not a database, but long enough to be taken for one');
  writeFileSync(join(broken, 'caveman.yaml'), 'mode: [');
  runHook(locked, createPayload(LOG));
  using lock = new Database(getStorePath(locked));
  lock.exec('BEGIN IMMEDIATE');
  for (const home of [corrupt, locked, broken]) assert.equal(runHook(home, createPayload(LOG)), undefined);
});

test('reuses the code cache, and replaces it when it is corrupt', () => {
  const home = createTempDirectory();
  const path = join(home, 'caveman-ts.hook-bytecode');
  runHook(home, createPayload(LOG));
  const saved = readFileSync(path);
  assert.ok(runHook(home, createPayload(LOG)));
  assert.deepEqual(readFileSync(path), saved);

  const damaged = Buffer.from(saved).fill(0xff, 1000, 5000);
  writeFileSync(path, damaged);
  assert.ok(runHook(home, createPayload(LOG)));
  assert.notDeepEqual(readFileSync(path), damaged);
});
