import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createFailurePayload, createMemoryFixture, createSuccessPayload } from '../memory.fixture.ts';
import { getCommandIdentity } from './call-identity.ts';
import { getCommandOutcome } from './command-outcome.ts';
import { computeFailureSignature } from './failure-signature.ts';

const formatLintError = (line) => `/tmp/run${line}/biome.json:${line}: error: the key "lint" is deprecated`;

async function getLessonsAfterCalls(...calls) {
  const { runHook, listObservations } = await createMemoryFixture();
  for (const call of calls) await runHook('post-tool-use', call);
  return (await listObservations()).filter(({ kind, retired }) => kind === 'lesson' && !retired);
}

test('a success that skips the failing check, or runs other code, creates no lesson', async () => {
  for (const [failedCommand, successfulCommand] of [
    ['pytest', 'pytest --deselect=tests/a.py::test_total'],
    ['git commit -m x', 'git commit --no-verify -m x'],
    ['mvn package', 'mvn package -DskipTests'],
    ['cd api && npm test', 'cd web && npm test'],
    ['python3 - <<EOF\nimport yaml\nEOF', 'python3 - <<EOF\nprint(1)\nEOF'],
  ]) {
    const failure = createFailurePayload(failedCommand, formatLintError(1));
    assert.deepEqual(await getLessonsAfterCalls(failure, failure, createSuccessPayload(successfulCommand)), []);
    assert.equal(
      (await getLessonsAfterCalls(failure, failure, createSuccessPayload(failedCommand))).length,
      failedCommand.includes('<<') ? 0 : 1,
    );
  }
});

test('unrelated failures of rustc, Maven and Gradle do not share a signature', () => {
  for (const formatOutput of [
    (name) => `error[E0308]: mismatched types\n --> src/${name}.rs:3:5\nerror: could not compile \`shop\``,
    (name) => `[INFO] BUILD FAILURE\n[ERROR] COMPILATION ERROR : \n[ERROR] /app/${name}.java:[3,5] cannot find symbol`,
  ]) {
    assert.match(computeFailureSignature('build', formatOutput('cart')), /cart/);
  }
  const gradleFooter = "* What went wrong:\nExecution failed for task ':app:compileJava'.\n\nBUILD FAILED in 2s";
  assert.equal(computeFailureSignature('gradlew build', gradleFooter), undefined);
});

test('two failures followed by a success create a lesson, which is injected when the failure recurs', async () => {
  const { runHook, listObservations, project } = await createMemoryFixture();
  await runHook('user-prompt-submit', { prompt: 'Set up linting' });
  await runHook('post-tool-use', createFailurePayload('npm run lint', formatLintError(1)));
  await runHook('post-tool-use', createSuccessPayload('npm cache clean'));
  await runHook('post-tool-use', createFailurePayload('npm run lint', formatLintError(1)));
  await runHook('post-tool-use', createSuccessPayload('cat biome.json', '{}'));
  await runHook('post-tool-use', {
    tool_name: 'Edit',
    tool_input: { file_path: `${project}/biome.json`, old_string: 'lint', new_string: 'linter' },
  });
  await runHook('post-tool-use', createSuccessPayload('npm run lint'));
  const { kind, content, provenance } = (await listObservations()).at(-1);
  assert.equal(kind, 'lesson');
  assert.equal(
    content,
    `context: Set up linting\nfail: Bash: npm run lint → ${formatLintError(1)}\nfix: Edit: biome.json + linter - lint; then the same call worked`,
  );
  assert.deepEqual(provenance, [1, 2, 4, 6, 7]);

  assert.equal(await runHook('session-start', {}, 'later'), undefined);
  assert.equal(await runHook('user-prompt-submit', { prompt: 'biome.json lint key deprecated' }, 'later'), undefined);
  assert.equal(
    await runHook(
      'post-tool-use',
      createFailurePayload('npm run lint', 'error: something else entirely went wrong'),
      'later',
    ),
    undefined,
  );
  assert.match(
    await runHook('post-tool-use', createFailurePayload('npx biome check', formatLintError(42)), 'later'),
    /fix: Edit/,
  );
  assert.equal(
    await runHook('post-tool-use', createFailurePayload('npx biome check', formatLintError(43)), 'later'),
    undefined,
  );
});

test("failures are detected in each agent's payload format", async () => {
  const payloadFactories = {
    codex: (output) => ({ tool_name: 'Bash', tool_response: output }),
    gemini: (output, code) => ({
      tool_name: 'run_shell_command',
      tool_response: {
        llmContent: `<untrusted_context>\nOutput: ${output}\n${code ? `Exit Code: ${code}\n` : ''}Process Group PGID: 7\n</untrusted_context>`,
      },
    }),
    opencode: (output, code) => ({ tool_name: 'bash', tool_response: { output, exit_code: code } }),
  };
  for (const [agent, createPayload] of Object.entries(payloadFactories)) {
    const createCall = (command, ...result) => ({ ...createPayload(...result), tool_input: { command } });
    const failure = createCall('npm install', 'npm error ERESOLVE unable to resolve dependency tree', 1);
    const [lesson] = await getLessonsAfterCalls(
      failure,
      failure,
      createCall('npm install --legacy-peer-deps', 'added 3 packages', 0),
    );
    assert.match(
      lesson?.content ?? '',
      /→ npm error ERESOLVE unable to resolve dependency tree\nfix: \w+: npm install --legacy-peer-deps$/,
      agent,
    );
  }
});

test('no lesson is created for a single failure, a different command, an empty search or a failure masked by a pipe', async () => {
  const failure = createFailurePayload('npm test', formatLintError(1));
  assert.deepEqual(
    await getLessonsAfterCalls(failure, createSuccessPayload('npm test'), failure, createSuccessPayload('npm test')),
    [],
  );
  assert.deepEqual(await getLessonsAfterCalls(failure, failure, createSuccessPayload('npm run build')), []);
  assert.deepEqual(
    await getLessonsAfterCalls(
      createFailurePayload('grep foo a', ''),
      createFailurePayload('grep foo b', ''),
      createSuccessPayload('grep foo c', 'foo'),
    ),
    [],
  );
  assert.deepEqual(
    await getLessonsAfterCalls(failure, failure, createSuccessPayload('npm test | tail -1', '3 failed, 2 passed')),
    [],
  );
});

test('a newer fix for the same failure supersedes the older', async () => {
  const failure = createFailurePayload('make', formatLintError(1));
  const lessons = await getLessonsAfterCalls(
    failure,
    failure,
    createSuccessPayload('make CC=gcc'),
    failure,
    failure,
    createSuccessPayload('make CC=clang'),
  );
  assert.equal(lessons.length, 1);
  assert.match(lessons[0].content, /fail: Bash: make →.*\nfix: Bash: make CC=clang$/);
});

test('variants of one command share an identity', () => {
  for (const [identity, ...commands] of [
    ['npm build', 'npm run build', 'cd web && CI=1 pnpm build --force 2>&1 | tail -5', 'yarn build || true'],
    [
      'pytest tests/a.py',
      'pytest -x tests/a.py',
      'python3 -m pytest tests/a.py',
      'uv run pytest tests/a.py; echo $?',
      '.venv/bin/pytest tests/a.py',
    ],
    ['npm install left-pad', 'npm install left-pad@2', 'sudo npm install -g left-pad@1'],
    ['write a.txt', 'echo "x; y" > a.txt', "sed -i 's/a/b/' a.txt", "cat <<'E' > a.txt\nrm x\nE"],
  ]) {
    for (const command of commands) assert.equal(getCommandIdentity(command), identity, command);
  }
});

test('the outcome of a command follows a reliable exit code, and otherwise the summary in its output', () => {
  for (const [expected, command, output] of [
    ['failure', 'bun test | tail -3', ' 41 pass\n 0 fail\n 3 errors'],
    ['failure', 'golangci-lint run 2>&1 | tail', '1 issues:\n* wrapcheck: 1'],
    ['failure', 'go build ./... 2>&1 | head', 'cmd/main.go:44:7: undefined: force'],
    ['failure', 'npm install; echo done', 'npm error ERESOLVE unable to resolve dependency tree\ndone'],
    ['success', 'bun test', 'error: connection refused, retrying'],
    ['success', 'bun test | tail -5', 'error: connection refused, retrying\n 41 pass\n 0 fail'],
    ['success', 'cd web; make', 'cc -o app main.c'],
    ['success', 'set -o pipefail; make | tee log', 'cc -o app main.c'],
    ['success', 'go build ./... 2>&1 | head', ''],
    ['unknown', 'bun test | tail -1', 'Ran 44 tests across 3 files.'],
    ['unknown', 'go test ./... | grep ok', 'ok  \tshop/cart\t0.1s'],
    ['unknown', 'go test ./... | head -1', 'ok  \tshop/cart\t0.1s'],
    ['unknown', 'npm test', 'Command running in background with ID: b1'],
  ]) {
    const outcome = getCommandOutcome(command, getCommandIdentity(command), { output, exitCode: 0, isError: false });
    assert.equal(outcome, expected, `${command}: ${output}`);
  }
});

test('no lesson is created from a success that verified less than the failed call, or other code', async () => {
  for (const [failedCommand, successfulCommand] of [
    ['go test ./...', 'go test ./... -run TestOther'],
    ['go test ./a ./b', 'go test ./a'],
    ['go vet ./... && go test ./...', 'go test ./...'],
    ['go test ./...', 'git stash && go test ./...'],
    ['make', 'make --dry-run'],
  ]) {
    const failure = createFailurePayload(failedCommand, formatLintError(1));
    assert.deepEqual(
      await getLessonsAfterCalls(failure, failure, createSuccessPayload(successfulCommand)),
      [],
      successfulCommand,
    );
  }
});

test('a lesson is signed by the identifying line anywhere in a long output, never by a generic footer', async () => {
  const { runHook } = await createMemoryFixture();
  const padding = '(pass) cart adds an item\n'.repeat(3000);
  const createFailure = (errorLines) =>
    createFailurePayload(
      'bun run test',
      `${padding}${errorLines}\n${padding} 1 fail\nerror: script "test" exited with code 1`,
    );
  const runFixedFailure = async (errorLines) => {
    for (const payload of [
      createFailure(errorLines),
      createFailure(errorLines),
      createSuccessPayload('TZ=UTC bun run test'),
    ])
      await runHook('post-tool-use', payload);
  };
  const dateError = 'error: Invalid time value for zone CET\n(fail) invoice has a due date [3.10ms]';
  await runFixedFailure(dateError);
  await runFixedFailure('');
  for (const otherError of ['', 'error: ECONNREFUSED on the ledger port\n(fail) invoice has a due date [3.10ms]'])
    assert.equal(await runHook('post-tool-use', createFailure(otherError), 'later'), undefined);
  assert.match(
    await runHook('post-tool-use', createFailure(dateError.replace('3.10', '0.52')), 'later'),
    /→ error: Invalid time value for zone CET \(fail\) invoice has a due date.*\nfix: Bash: TZ=UTC bun run test/,
  );
});
