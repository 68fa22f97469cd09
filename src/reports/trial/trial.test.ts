import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createAnthropicRequest, createNoisyLog, createToolExchange } from '../../../test/support/conversation.ts';
import { startMockAnthropic } from '../../../test/support/mock-anthropic.ts';
import { createCleanEnv, runBin } from '../../../test/support/run-bin.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { createHomeWithFiles } from '../../agents/history/history.fixture.ts';
import { sumNumbers } from '../format-numbers.ts';
import { createRequestRecord } from '../requests.fixture.ts';
import { createTrialRecorder } from './record-trial.ts';

const AGENT_SCRIPT = `for (const body of JSON.parse(require('fs').readFileSync('bodies.json'))) {
  await (await fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', body })).text();
}
process.exitCode = 3;`;

test('a trial forwards requests unmodified, is reported without content, and can be deleted', async () => {
  await using provider = await startMockAnthropic();
  const [first, second, other] = [1, 2, 3].map((seed) => createToolExchange(createNoisyLog(seed, 200)));
  const subAgent = { ...createAnthropicRequest(other, { tools: ['Bash'] }), system: 'Search.' };
  subAgent.messages[0] = { role: 'user', content: 'Look at the other log.' };
  const requests = [
    createAnthropicRequest([]),
    createAnthropicRequest(first),
    subAgent,
    createAnthropicRequest([...first, ...second]),
  ];
  const bodies = [...requests.map((body) => JSON.stringify(body)), 'refused'];
  const home = createHomeWithFiles({
    'bodies.json': JSON.stringify(bodies),
    'agent.cjs': `(async () => { ${AGENT_SCRIPT} })();`,
  });
  const env = createCleanEnv(home, { ANTHROPIC_BASE_URL: provider.url });
  const runTrial = (...args) => runBin('caveman', ['trial', ...args], { env });

  const recorded = await runTrial('--', process.execPath, 'agent.cjs', '--json');
  assert.equal(recorded.status, 3, recorded.stderr);
  assert.match(recorded.stderr, /Recorded 4 requests/);
  assert.deepEqual(
    provider.requests.map(({ body }) => String(body)),
    bodies,
  );

  const [{ id, path }] = JSON.parse((await runTrial('list', '--json')).stdout);
  if (process.platform !== 'win32') assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.equal(readFileSync(path, 'utf8').split('payment 1 failed').length, 2, 'a result is kept once');

  const { stdout } = await runTrial('report', '--json');
  const report = JSON.parse(stdout);
  assert.deepEqual([report.trial, report.sessions, report.requests], [id, 1, 4]);
  assert.equal(report.usage.cacheReadTokens, sumNumbers(provider.usages.map((usage) => usage.cache_read_input_tokens)));
  assert.deepEqual(report.reasons, { shortened: 2, no_retrieve_tool: 1 });
  assert.ok(report.billSavedPct > 10);
  assert.doesNotMatch(stdout + (await runTrial('report', id)).stdout, /payment|served|toolu_/);

  writeFileSync(path, '{"format":2}\n');
  assert.match((await runTrial('report')).stderr, /newer caveman-ts/);
  assert.match((await runTrial('delete', '../caveman-ts')).stderr, /There is no trial/);
  assert.equal((await runTrial('delete')).stdout, 'Deleted 1 trial.\n');
  assert.match((await runTrial('report')).stderr, /No trial has been recorded/);
});

test('a write failure stops the recording but not the session', () => {
  const home = join(createTempDirectory(), 'a file');
  writeFileSync(home, '');
  const recorder = createTrialRecorder(home, '/shop', {
    protectedTools: [],
    protectedCommands: [],
    protectedPaths: [],
  });
  recorder.recordRequest(createRequestRecord(), { entries: [], retrieve: 'absent' });
  assert.match(recorder.getSummary(), /No request.*the recording stopped: E/);
});
