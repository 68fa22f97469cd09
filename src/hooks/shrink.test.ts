import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createNoisyLog, createSourceFile, findHandle } from '../../test/support/conversation.ts';
import { createCleanEnv, runBin } from '../../test/support/run-bin.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { getStorePath } from '../store/open-store.ts';

const LOG = createNoisyLog();
const home = createTempDirectory();
const env = createCleanEnv(home);

/** Runs `caveman shrink` on a program that prints `input` and then evaluates `exitScript`. */
const shrinkProgramOutput = (input, exitScript = '') =>
  runBin(
    'caveman',
    ['shrink', '--', process.execPath, '-e', `fs.writeFileSync(1, fs.readFileSync(0)); ${exitScript}`],
    {
      env,
      input,
    },
  );

test("preserves the command's exit code and stderr, and the original is retrievable", async () => {
  const run = await shrinkProgramOutput(LOG, 'console.error("careful"); process.exitCode = 3');
  assert.deepEqual([run.status, run.stderr], [3, 'careful\n']);
  assert.match(run.stdout, /ERROR payment 0 failed[\s\S]*\[caveman: exit code 3\]\n$/);
  assert.ok(run.stdout.length < LOG.length / 8);
  assert.equal((await runBin('caveman', ['retrieve', findHandle(run.stdout)], { env })).stdout, LOG);
});

test('propagates the signal after writing the output', async () => {
  const run = await shrinkProgramOutput(LOG, 'process.kill(process.pid, "SIGKILL")');
  assert.equal(run.signal, 'SIGKILL');
  assert.match(run.stdout, /\[caveman: ended by SIGKILL\]\n$/);
});

test('omits nothing from a failed command whose output has no recognized failure line', async () => {
  const logWithoutError = LOG.replace(/.*ERROR.*\n/, '');
  assert.ok(findHandle((await shrinkProgramOutput(logWithoutError)).stdout));
  const run = await shrinkProgramOutput(logWithoutError, 'process.exitCode = 1');
  assert.equal(findHandle(run.stdout), undefined);
  assert.equal(run.stdout.match(/served request/g).length, 599);
});

test('keeps the cause of a failure among passing tests', async () => {
  const passingLines = Array.from({ length: 300 }, (_, n) => ` ✓ src/cart${n}.test.ts (${n % 9} tests) ${n}ms`);
  const causes = [
    "E   ModuleNotFoundError: No module named 'ledger'",
    '  ● Test suite failed to run',
    'sh: 1: tsc: not found',
    'Vitest caught 1 unhandled error during the test run.',
  ];
  const outputs = causes.map((cause) =>
    [...passingLines.toSpliced(120, 0, cause), 'Tests  300 passed (300)'].join('\n'),
  );
  const runs = await Promise.all(outputs.map((output) => shrinkProgramOutput(output, 'process.exitCode = 1')));
  for (const [index, run] of runs.entries()) assert.ok(run.stdout.includes(causes[index].trim()), run.stdout);
});

test('compresses stdin idempotently, and reports no exit status', async () => {
  const { stdout, status } = await runBin('caveman', ['shrink'], { env, input: LOG });
  assert.equal(status, 0);
  assert.ok(findHandle(stdout));
  assert.doesNotMatch(stdout, /exit code|success/);
  assert.equal((await runBin('caveman', ['shrink'], { env, input: stdout })).stdout, stdout);
});

test('passes through binary data, a printed source file, and any output if the store is corrupt', async () => {
  const binary = Buffer.concat([Buffer.from(LOG), Buffer.of(0xff)]);
  assert.deepEqual((await runBin('caveman', ['shrink'], { env, input: binary })).bytes, binary);

  writeFileSync(join(home, 'total.ts'), createSourceFile());
  assert.equal(
    (await runBin('caveman', ['shrink', '--', 'sh', '-c', 'cat total.ts'], { env })).stdout,
    createSourceFile(),
  );

  const corruptHome = createTempDirectory();
  writeFileSync(getStorePath(corruptHome), 'not a database, but long enough to be taken for one');
  const run = await runBin('caveman', ['shrink'], { env: { ...env, CAVEMAN_HOME: corruptHome }, input: LOG });
  assert.deepEqual([run.stdout, run.status], [LOG, 0]);
  assert.match(run.stderr, /Move the damaged file away/);
});

test('exits 127 if the command is not found', async () => {
  const run = await runBin('caveman', ['shrink', '--', 'no-such-program'], { env });
  assert.deepEqual(
    [run.status, run.stderr],
    [127, 'caveman: "no-such-program" was not found. Check its name and your PATH.\n'],
  );
});
