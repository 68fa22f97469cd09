// Measures the latency of the after-tool hook, `shrink` and `run`, relative to bare Node start-up. Run `npm run build`
// first.
import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getHookArgs } from '../src/hooks/setup-integration.ts';
import { getDistPath } from '../src/util/package-paths.ts';
import { computeMedian } from './proxy-comparison/median.ts';

const ROUNDS = Number(process.argv[2] ?? 21);

using home = mkdtempDisposableSync(join(tmpdir(), 'caveman-bench-'));
const env = { PATH: process.env.PATH, CAVEMAN_HOME: home.path, CAVEMAN_LISTEN: '127.0.0.1:0' };

const generateTestLog = (lineCount: number) =>
  Array.from({ length: lineCount }, (_, index) =>
    index === lineCount >> 1
      ? `FAILED tests/test_${index}.py::test_refund - KeyError`
      : `tests/test_${index % 17}.py::test_case_${index} PASSED [${index % 100}%]`,
  ).join('\n');

const createPayloadFactory = (stdout: string) => () =>
  JSON.stringify({ session_id: crypto.randomUUID(), tool_input: { command: 'pytest -v' }, tool_response: { stdout } });

const cases: Record<string, [args: string[], input?: () => string]> = {
  'node -e 0': [['-e', '0']],
  'hook, 1 KB result': [getHookArgs(home.path), createPayloadFactory(generateTestLog(22))],
  'hook, 5 KB result': [getHookArgs(home.path), createPayloadFactory(generateTestLog(110))],
  'hook, 30 KB result': [getHookArgs(home.path), createPayloadFactory(generateTestLog(660))],
  'shrink, 30 KB': [[getDistPath('caveman.js'), 'shrink'], () => generateTestLog(660)],
  'run -- node -e 0': [[getDistPath('caveman.js'), 'run', '--', process.execPath, '-e', '0']],
};

// Cases are interleaved, so that machine load affects them equally.
const durationsByCase = new Map<string, number[]>();
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, [args, createInput]] of Object.entries(cases)) {
    const [input, startMs] = [createInput?.(), performance.now()];
    const { status, stderr } = spawnSync(process.execPath, args, { env, input });
    if (status !== 0) throw new Error(`${name}: ${stderr}`);
    durationsByCase.getOrInsert(name, []).push(performance.now() - startMs);
  }
}

for (const [name, durations] of durationsByCase) {
  const ratio = computeMedian(durations) / computeMedian(durationsByCase.get('node -e 0'));
  console.log(`${name.padEnd(20)} ${computeMedian(durations).toFixed(0).padStart(5)} ms  ${ratio.toFixed(2)}x`);
}
