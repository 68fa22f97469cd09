import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readUserFiles, trackDaemon } from '../../test/support/always-on.ts';
import { writeFiles } from '../../test/support/real-agents.ts';
import { createCleanEnv, runBin } from '../../test/support/run-bin.ts';
import { waitUntil } from '../../test/support/team.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { runOnTerminal } from '../../test/support/terminal.ts';
import { getIntendedBaseUrl, readAlwaysOnRun } from '../server/always-on-url.ts';

const AGENTS = ['claude', 'codex', 'gemini', 'opencode'];
/** Files as users save them: with comments, a BOM, CRLF, and no final line break. */
const USER_FILES = {
  '.claude/settings.json': '\uFEFF{\r\n\t"env": { "ANTHROPIC_BASE_URL": "https://gateway.example" }\r\n}',
  '.codex/config.toml':
    "# was 'https://gateway.example/v1'\r\nmodel_provider = 'corp'\r\n[model_providers.corp]\r\nbase_url = 'https://gateway.example/v1' # ours",
  '.env': 'GEMINI_API_KEY=made-up\nGOOGLE_GEMINI_BASE_URL="https://gateway.example"',
  '.config/opencode/opencode.jsonc': '{\n  // mine\n  "provider": { "anthropic": { "options": {} } },\n}\n',
};

function createUser(files = {}, extraEnv = {}) {
  const home = createTempDirectory();
  writeFiles(home, files);
  const env = createCleanEnv(home, { CAVEMAN_LISTEN: '127.0.0.1:0', ...extraEnv });
  const runCaveman = (args, overrides) => runBin('caveman', args, { env: { ...env, ...overrides } });
  async function enableAgents(args, overrides) {
    const { status, stdout, stderr } = await runCaveman(['enable', '--no-service', ...args], overrides);
    assert.equal(status, 0, stderr);
    return stdout;
  }
  return Object.assign(trackDaemon({ home }), { home, env, runCaveman, enableAgents });
}

for (const [description, files, command] of [
  ['edited settings', USER_FILES, 'disable'],
  ['no settings', {}, 'uninstall'],
]) {
  test(`${command} restores ${description} byte for byte, and dry runs change nothing`, async () => {
    await using user = createUser(files, { ANTHROPIC_API_KEY: 'made-up', HTTPS_PROXY: 'http://127.0.0.1:9' });
    const originalFiles = readUserFiles(user.home);
    assert.match(await user.enableAgents([...AGENTS, '--dry-run']), /would (?:update|create) .*config\.toml/);
    assert.deepEqual(readUserFiles(user.home), originalFiles);
    assert.equal(existsSync(join(user.home, '.caveman')), false);

    await user.enableAgents([...AGENTS, '--statusline']);
    const enabledFiles = readUserFiles(user.home);
    assert.match(await user.enableAgents(AGENTS), /No agent's settings need a change/);
    const { agents } = JSON.parse((await user.runCaveman(['status', '--json'])).stdout);
    assert.deepEqual(
      agents.map(({ proxied }) => proxied),
      [true, true, true, true],
      JSON.stringify(agents),
    );
    assert.match((await user.runCaveman([command, '--dry-run'])).stdout, /- .*\/run\//);
    assert.deepEqual(readUserFiles(user.home), enabledFiles);

    await user.kill();
    assert.equal((await user.runCaveman([command])).status, 0);
    assert.deepEqual(readUserFiles(user.home), originalFiles);
    assert.deepEqual(
      readdirSync(join(user.home, '.caveman')).filter((name) => name.endsWith('.json')),
      [],
    );
  });
}

test('disable keeps what setup installed, a value that the user changed since, and the other agents', async () => {
  await using user = createUser();
  await user.runCaveman(['setup', 'claude']);
  const setupFiles = readUserFiles(user.home);
  await user.enableAgents(['claude', 'codex']);
  assert.match((await user.runCaveman(['setup', 'claude', '--remove'])).stderr, /Run `caveman disable claude` first/);
  await user.runCaveman(['disable', 'claude']);
  const { '.codex/config.toml': config, '.codex/hooks.json': _hooks, ...claudeFiles } = readUserFiles(user.home);
  assert.deepEqual(claudeFiles, setupFiles);

  writeFiles(user.home, { '.codex/config.toml': config.replace(/"http:.*"/, '"https://new.example"') });
  const doctorOutput = (await user.runCaveman(['doctor'])).stdout;
  assert.match(doctorOutput, /^FAIL +codex +enabled, but a plain start here does not go through the proxy/m);
  assert.match(doctorOutput, /^ok +claude .*a plain start bypasses the proxy/m);
  assert.match(doctorOutput, /^ok +always-on answers on 127\.0\.0\.1/m);
  await user.runCaveman(['disable']);
  assert.equal(readUserFiles(user.home)['.codex/config.toml'], 'openai_base_url = "https://new.example"\n');
});

test('writes no base URL unless the proxy answers, or if it cannot serve the agent', async () => {
  await using user = createUser(USER_FILES);
  for (const [env, expectedError] of [
    [{ CAVEMAN_CA_BUNDLE: '/missing.pem' }, /failed to start\. \/missing\.pem is missing/],
    [{ CLAUDE_CODE_USE_BEDROCK: '1' }, /AWS credentials, which only a wrap supports/],
    [{ CAVE_GATEWAY_URL: 'https://team.example' }, /Only a wrap can use the team proxy/],
    [{ CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: Buffer.alloc(32).toString('base64') }, /ENCRYPTION_KEY is never saved/],
  ]) {
    assert.match((await user.runCaveman(['enable', 'codex', 'claude', '--no-service'], env)).stderr, expectedError);
    assert.deepEqual(readUserFiles(user.home), USER_FILES);
    assert.equal(user.getAddress(), undefined);
  }
  assert.match(await user.enableAgents([], { CLAUDE_CODE_USE_BEDROCK: '1' }), /plain `codex` goes.*Skipped claude: /s);
});

test('applies a change of settings without closing the port, ignores an invalid one, and serves only its agents', async () => {
  await using user = createUser();
  await user.enableAgents(['claude']);
  writeFiles(user.home, { '.caveman/caveman.yaml': 'mode: [' });
  await user.runCaveman(['--version']);
  assert.equal((await user.getInfo()).mode, 'compress');
  writeFiles(user.home, { '.caveman/caveman.yaml': 'mode: record\n' });
  await waitUntil(async () => (await user.getInfo()).mode === 'record');
  assert.equal((await fetch(`http://127.0.0.1:${user.getAddress().port}/metrics`)).status, 403);
});

test('after CAVEMAN_HOME is deleted, disable still removes the base URL', async () => {
  await using user = createUser();
  await user.enableAgents(['codex']);
  await user.kill();
  rmSync(join(user.home, '.caveman'), { recursive: true });
  assert.match(
    (await user.runCaveman(['status'])).stdout,
    /Codex is enabled, but not in .* Run `caveman disable codex`/,
  );
  for (const args of [['enable', 'codex', '--no-service'], ['codex']])
    assert.match((await user.runCaveman(args)).stderr, /its upstream is unknown\. Run `caveman disable`/);
  await user.runCaveman(['disable']);
  assert.deepEqual(readUserFiles(user.home), {});
});

test("after the state file is deleted, disable restores the user's gateway, even after another enable", async () => {
  await using user = createUser(USER_FILES);
  await user.enableAgents(['claude', 'codex']);
  await user.kill();
  rmSync(join(user.home, '.caveman/caveman-ts.always-on.json'));
  await user.enableAgents(['codex']);
  await user.kill();
  await user.runCaveman(['disable']);
  const files = readUserFiles(user.home);
  assert.match(files['.codex/config.toml'], /^base_url = 'https:\/\/gateway\.example\/v1' # ours/m);
  assert.match(files['.claude/settings.json'], /"ANTHROPIC_BASE_URL": "https:\/\/gateway\.example"/);
});

test('a gateway from the shell stays chained in a nested shell, and not after its variable is unset', async () => {
  await using user = createUser();
  const readBaseUrl = () => JSON.parse(readUserFiles(user.home)['.claude/settings.json']).env.ANTHROPIC_BASE_URL;
  const readUpstream = () => getIntendedBaseUrl(readAlwaysOnRun(readBaseUrl(), join(user.home, '.caveman')));
  await user.enableAgents(['claude'], { ANTHROPIC_BASE_URL: 'https://gateway.example' });
  await user.enableAgents(['claude'], { ANTHROPIC_BASE_URL: readBaseUrl() });
  assert.equal(readUpstream(), 'https://gateway.example');
  await user.enableAgents(['claude']);
  assert.equal(readUpstream(), undefined);
});

test('concurrent enables share one proxy and one state file', async () => {
  await using user = createUser();
  await Promise.all(['claude', 'codex'].map((agent) => user.enableAgents([agent])));
  const files = readUserFiles(user.home);
  for (const path of ['.claude/settings.json', '.codex/config.toml'])
    assert.ok(files[path].includes(`127.0.0.1:${user.getAddress().port}/`), path);
  await user.runCaveman(['disable']);
  assert.deepEqual(readUserFiles(user.home), {});
});

test('a read-only settings file is reported, and no file changes', async () => {
  await using user = createUser(USER_FILES);
  chmodSync(join(user.home, '.codex/config.toml'), 0o444);
  const { stderr } = await user.runCaveman(['enable', 'claude', 'codex', '--no-service']);
  assert.match(stderr, /config\.toml is read-only\. Make it writable/);
  assert.deepEqual(readUserFiles(user.home), USER_FILES);
  assert.equal(user.getAddress(), undefined);
});

test('disable restores each config directory that was enabled', async () => {
  await using user = createUser();
  await user.enableAgents(['claude'], { CLAUDE_CONFIG_DIR: join(user.home, '.config/work account') });
  await user.enableAgents(['claude']);
  await user.runCaveman(['disable']);
  assert.deepEqual(readUserFiles(user.home), {});
});

test("enable sets, raises and removes the context limit, and keeps the user's lower threshold", async () => {
  const files = { '.codex/config.toml': 'model_auto_compact_token_limit = 300000 # mine\n' };
  await using user = createUser(files, { ANTHROPIC_API_KEY: 'made-up', GEMINI_API_KEY: 'made-up' });
  function readThresholds() {
    const currentFiles = readUserFiles(user.home);
    return [
      JSON.parse(currentFiles['.claude/settings.json']).env.CLAUDE_CODE_AUTO_COMPACT_WINDOW,
      /limit = (\d+) # mine/.exec(currentFiles['.codex/config.toml'])[1],
      JSON.parse(currentFiles['.gemini/settings.json']).model?.compressionThreshold,
    ];
  }
  assert.match(await user.enableAgents(AGENTS, { CAVEMAN_CONTEXT_LIMIT: '200k' }), /OpenCode gets context.limit only/);
  assert.deepEqual(readThresholds(), ['200000', '200000', 200_000 / 2 ** 20]);
  await user.enableAgents(AGENTS, { CAVEMAN_CONTEXT_LIMIT: '400k', CLAUDE_CODE_AUTO_COMPACT_WINDOW: '200000' });
  assert.deepEqual(readThresholds(), ['400000', '300000', 400_000 / 2 ** 20]);
  await user.enableAgents(AGENTS);
  assert.deepEqual(readThresholds(), [undefined, '300000', undefined]);
  await user.enableAgents(AGENTS, { CAVEMAN_CONTEXT_LIMIT: '200k' });
  await user.runCaveman(['disable']);
  assert.deepEqual(readUserFiles(user.home), files);
});

test("offers the status line on a terminal, and keeps the user's own", async () => {
  await using user = createUser();
  const readStatusLine = () => JSON.parse(readUserFiles(user.home)['.claude/settings.json']).statusLine;
  await runOnTerminal(['enable', 'claude', '--no-service'], user.env, { '[y/N]': 'y\r' });
  assert.match(readStatusLine().command, /statusline\.cjs/);
  const statusLine = { type: 'command', command: `echo "it's $(${readStatusLine().command})"`, padding: 2 };
  writeFiles(user.home, { '.claude/settings.json': { statusLine } });
  assert.match(await user.enableAgents(['claude', '--statusline']), /Your status line was kept/);
  await user.runCaveman(['disable']);
  assert.deepEqual(readStatusLine(), statusLine);
});

test('registers with systemd if it answers, and unregisters with the last agent', async () => {
  await using user = createUser({ 'bin/systemctl': '#!/bin/sh\necho "$@" >> "$HOME/calls"\n' });
  chmodSync(join(user.home, 'bin/systemctl'), 0o755);
  const env = { PATH: join(user.home, 'bin') };
  const unitPath = join(user.home, '.config/systemd/user/caveman-ts.service');
  assert.match((await user.runCaveman(['enable', 'claude', 'codex'], env)).stdout, /systemd starts the proxy at login/);
  await user.runCaveman(['disable', 'claude'], env);
  assert.ok(existsSync(unitPath));
  await user.runCaveman(['uninstall'], env);
  assert.equal(existsSync(unitPath), false);
  assert.deepEqual(readFileSync(join(user.home, 'calls'), 'utf8').trim().split('\n'), [
    '--user show-environment',
    '--user enable caveman-ts.service',
    '--user restart caveman-ts.service',
    '--user disable --now caveman-ts.service',
  ]);
});
