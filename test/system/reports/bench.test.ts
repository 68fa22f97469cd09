import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import {
  createClaudeSession,
  createHomeWithFiles,
  createReadCall,
  createShellCall,
} from '../../../src/agents/history/history.fixture.ts';
import {
  addLineNumbers,
  createAnthropicRequest,
  createNoisyLog,
  createSourceFile,
  createToolExchange,
} from '../../support/conversation.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';

const BENCH_DIRECTORY = join(import.meta.dirname, '../../../bench');

const runBench = (home, ...args) =>
  promisify(execFile)(process.execPath, [join(BENCH_DIRECTORY, 'main.ts'), ...args], {
    env: createCleanEnv(home),
    cwd: home,
  });

test('learn estimates the same savings as the real proxy for a history', async () => {
  const file = createReadCall('/shop/total.ts', addLineNumbers(createSourceFile()));
  const calls = [
    createShellCall('docker logs shop', createNoisyLog(1, 300)),
    file,
    createShellCall('docker logs ledger', createNoisyLog(2, 300)),
    createShellCall('find-request 200123', 'none'),
    file,
  ];
  const lines = createClaudeSession(calls).map((line) => ({ ...line, message: { ...line.message, usage: undefined } }));
  const home = createHomeWithFiles({ '.claude/projects/shop/one.jsonl': lines });
  const otherProxySpec = `other="${process.execPath}" "${join(BENCH_DIRECTORY, 'proxy-comparison/pass-through.js')}"`;
  const { sessions, load } = JSON.parse((await runBench(home, '--json', '--proxy', otherProxySpec)).stdout);
  const learnReport = JSON.parse((await runBin('caveman', ['learn', '--json'], { env: createCleanEnv(home) })).stdout);

  for (const name of ['pass-through', 'other'])
    assert.partialDeepStrictEqual(sessions[name], { billSavedPct: 0, needsVisiblePct: 100 });
  assert.partialDeepStrictEqual(sessions['caveman-ts'], { requests: 7, retrieves: 1, prefixBreaks: 0 });
  assert.equal(learnReport.retrieves, 1);
  assert.ok(
    Math.abs(learnReport.billSavedPct - sessions['caveman-ts'].billSavedPct) < 2,
    `${learnReport.billSavedPct} ${sessions['caveman-ts'].billSavedPct}`,
  );
  assert.ok(load['caveman-ts'].requestsPerSecond > 0);
});

test('scores the given directories, and charges the original when evidence is omitted', async () => {
  const caseFields = {
    file: 'shop.log',
    task: 'Why did the payment fail?',
    tool: { name: 'Bash', input: { command: 'logs' } },
  };
  const home = createHomeWithFiles({
    'outputs/shop.log': createNoisyLog(1),
    'outputs/cases.jsonl': ['refused by ledger', 'request 100123'].map((text) => ({ ...caseFields, evidence: [text] })),
    'sessions/one.json': JSON.stringify({
      messages: createAnthropicRequest(createToolExchange(createNoisyLog(1))).messages,
    }),
  });
  const { outputs, sessions } = JSON.parse(
    (await runBench(home, '--json', '--outputs', 'outputs', '--sessions', 'sessions')).stdout,
  );
  const { answerablePct, netPct, sentPct } = outputs['caveman-ts'];
  assert.deepEqual([answerablePct, Math.round(netPct - sentPct)], [50, 50]);
  assert.ok(sessions['caveman-ts'].billSavedPct > 40);
});

test('errors for invalid input state the fix', async () => {
  const home = createHomeWithFiles({ 'sessions/one.json': '{}', 'outputs/cases.jsonl': '' });
  await assert.rejects(runBench(home), /Found no agent history/);
  await assert.rejects(runBench(home, '--sessions', 'sessions'), /one\.json cannot be read.*messages/s);
  await assert.rejects(runBench(home, '--outputs', 'outputs'), /has no case/);
  await assert.rejects(runBench(home, 'nowhere'), /Choose from .*engine/);
});
