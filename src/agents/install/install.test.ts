import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../../../test/support/real-agents.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { parseToml } from '../../config/editors/toml.ts';
import { applyFileChanges } from '../../util/file-transaction.ts';
import { INSTALLABLE_AGENT_NAMES } from '../registry.ts';
import { formatChanges } from './format-changes.ts';
import { getInstallState, installIntegrations } from './install.ts';
import { formatShellCommand, getNodePath } from './node-command.ts';

const createIntegration = (name, root = '/opt/the package') => ({
  name,
  getComponents: (agent) => ({
    hooks: ['session-start', 'post-tool-use'].map((event) => ({
      event,
      args: [`${root}/dist/${name}.js`, event, agent],
    })),
    server: { args: [`${root}/dist/${name}.js`, 'mcp'], tools: ['search'] },
    commands: [{ name, description: 'Say: "hi"', prompt: 'Look up $ARGUMENTS' }],
  }),
});
const [first, second] = [createIntegration('first'), createIntegration('second')];

const USER_HOOKS =
  '{\n\t"hooks": {\n\t\t"SessionStart": [{ "hooks": [{ "type": "command", "command": "mine" }] }]\n\t}\n}\n';
const USER_FILES = {
  '.claude/settings.json': '\uFEFF{\r\n  // mine\r\n  "permissions": { "allow": [] },\r\n  "hooks": {} // too\r\n}\r\n',
  '.claude.json': '{}',
  '.codex/hooks.json': USER_HOOKS,
  '.codex/config.toml': '# mine\nmodel = "x" # why\n\n[mcp_servers.mine]\ncommand = "mine"\n',
  '.gemini/settings.json': USER_HOOKS,
  '.config/opencode/opencode.jsonc': '{\n  "mcp": {\n    // mine\n    "mine": { "type": "local" },\n  },\n}',
};

function createHome(files = {}) {
  const directory = createTempDirectory();
  writeFiles(directory, files);
  const takeSnapshot = () =>
    Object.fromEntries(
      readdirSync(directory, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name))
        .map((path) => [relative(directory, path).replaceAll('\\', '/'), readFileSync(path, 'utf8')]),
    );
  return {
    directory,
    takeSnapshot,
    env: { HOME: directory, USERPROFILE: directory, CAVEMAN_HOME: join(directory, '.caveman') },
  };
}

for (const [title, files] of Object.entries({
  'an empty home': {},
  'empty files': { '.codex/config.toml': '', '.gemini/settings.json': '' },
  "the user's own settings": USER_FILES,
})) {
  test(`with ${title}, install is idempotent, and removal restores the original bytes`, async () => {
    const { env, takeSnapshot } = createHome(files);
    const preview = await installIntegrations([first, second], INSTALLABLE_AGENT_NAMES, { env, dryRun: true });
    assert.match(formatChanges(preview, true), /\+ .*mcp__first__search/);
    assert.deepEqual(takeSnapshot(), files);

    await installIntegrations([first, second], INSTALLABLE_AGENT_NAMES, { env });
    assert.deepEqual((await installIntegrations([first, second], INSTALLABLE_AGENT_NAMES, { env })).changes, []);
    await installIntegrations([first], INSTALLABLE_AGENT_NAMES, { env, remove: true });
    for (const agent of INSTALLABLE_AGENT_NAMES) {
      assert.deepEqual(
        [await getInstallState(first, agent, env), await getInstallState(second, agent, env)],
        ['absent', 'installed'],
        agent,
      );
    }
    await installIntegrations([second], INSTALLABLE_AGENT_NAMES, { env, remove: true });
    assert.deepEqual(takeSnapshot(), files);
  });
}

test('installing from another package path replaces the old entries', async () => {
  const { env, takeSnapshot } = createHome(USER_FILES);
  await installIntegrations([createIntegration('first', '/old')], INSTALLABLE_AGENT_NAMES, { env });
  for (const agent of INSTALLABLE_AGENT_NAMES) assert.equal(await getInstallState(first, agent, env), 'outdated');
  await installIntegrations([first], INSTALLABLE_AGENT_NAMES, { env });
  assert.doesNotMatch(JSON.stringify(takeSnapshot()), /\/old\//);
  await installIntegrations([first], INSTALLABLE_AGENT_NAMES, { env, remove: true });
  assert.deepEqual(takeSnapshot(), USER_FILES);
});

test("removing the caveman hooks preserves the trust state of the user's Codex hooks", async () => {
  const { env, directory, takeSnapshot } = createHome();
  await installIntegrations([first], ['codex'], { env });
  const settings = JSON.parse(takeSnapshot()['.codex/hooks.json']);
  for (const command of ['untrusted', 'trusted'])
    settings.hooks.SessionStart.push({ hooks: [{ type: 'command', command }] });
  const getTrustKey = (group) => `${join(directory, '.codex/hooks.json')}:session_start:${group}:0`;
  const config = `${takeSnapshot()['.codex/config.toml']}[hooks.state.${JSON.stringify(getTrustKey(2))}]\ntrusted_hash = "theirs"\n`;
  writeFiles(directory, { '.codex/hooks.json': settings, '.codex/config.toml': config });

  await installIntegrations([first], ['codex'], { env, remove: true });
  const remainingConfig = JSON.parse(JSON.stringify(parseToml(takeSnapshot()['.codex/config.toml'], 'x')));
  assert.deepEqual(remainingConfig, { hooks: { state: { [getTrustKey(1)]: { trusted_hash: 'theirs' } } } });
});

test('an invalid file aborts the install with no changes, and the error names the file', async () => {
  const invalidFiles = [
    [
      '.gemini/settings.json',
      '{\n  "a": 1\n  "b": 2\n}',
      /settings\.json is not valid JSON \(CommaExpected on line 3\)/,
    ],
    ['.gemini/settings.json', '{ "hooks": [] }', /settings\.json, "hooks" is not an object/],
    ['.codex/config.toml', 'model = ', /config\.toml is not valid TOML/],
    [
      '.gemini/settings.json',
      '{ "mcpServers": { "first": { "command": "theirs" } } }',
      /another MCP server named "first"/,
    ],
  ];
  for (const [file, text, message] of invalidFiles) {
    const { env, takeSnapshot } = createHome({ [file]: text });
    await assert.rejects(installIntegrations([first], INSTALLABLE_AGENT_NAMES, { env }), message);
    assert.deepEqual(takeSnapshot(), { [file]: text });
  }
});

test('an install state file with a newer version is rejected, and no file changes', async () => {
  const files = { ...USER_FILES, '.caveman/caveman-ts.installed.json': '{"version":2,"newField":[]}' };
  const { env, directory, takeSnapshot } = createHome(files);
  for (const remove of [false, true]) {
    await assert.rejects(
      installIntegrations([first], ['claude'], { env: { ...env, CAVEMAN_HOME: join(directory, '.caveman') }, remove }),
      /caveman-ts\.installed\.json was written by a newer caveman-ts \(format 2\)\. Upgrade/,
    );
    assert.deepEqual(takeSnapshot(), files);
  }
});

test('a failed write rolls back the earlier writes', () => {
  const { directory, takeSnapshot } = createHome({ a: 'old', b: 'changed since' });
  const changes = ['a', 'b'].map((name) => ({ path: join(directory, name), before: 'old', after: 'new' }));
  assert.throws(() => applyFileChanges(changes), /changed by another program/);
  assert.deepEqual(takeSnapshot(), { a: 'old', b: 'changed since' });
});

test("preserves a symlink and its target's mode, rejects a dangling symlink, and skips the user's slash command", async () => {
  const { env, directory, takeSnapshot } = createHome({
    'dotfiles/claude.json': '{"a":1}',
    '.claude/commands/first.md': 'mine',
  });
  const [target, link] = [join(directory, 'dotfiles/claude.json'), join(directory, '.claude/settings.json')];
  chmodSync(target, 0o640);
  symlinkSync(target, link);
  assert.match(
    (await installIntegrations([first], ['claude'], { env })).notes[0],
    /first\.md was not written by caveman-ts/,
  );
  assert.ok(lstatSync(link).isSymbolicLink());
  assert.equal(statSync(target).mode & 0o777, 0o640);
  assert.match(takeSnapshot()['dotfiles/claude.json'], /SessionStart/);
  await installIntegrations([first], ['claude'], { env, remove: true });
  assert.equal(takeSnapshot()['.claude/commands/first.md'], 'mine');

  mkdirSync(join(directory, '.gemini'));
  symlinkSync(join(directory, 'nowhere'), join(directory, '.gemini/settings.json'));
  await assert.rejects(installIntegrations([first], ['gemini'], { env }), /is not a file/);
});

test('quotes a hook command for the shell', () => {
  const args = ["it's a path", '$HOME `id` "x" \\'];
  const line = formatShellCommand(['-p', 'JSON.stringify(process.argv.slice(1))', ...args], process.execPath, 'linux');
  assert.deepEqual(JSON.parse(execFileSync('sh', ['-c', line], { encoding: 'utf8' })), args);
  assert.equal(
    formatShellCommand(['C:\\Users\\A B\\dist\\x.js', 'run'], 'C:\\Program Files\\nodejs\\node.exe', 'win32'),
    'node "C:/Users/A B/dist/x.js" run',
  );
  assert.equal(getNodePath('/opt/homebrew/Cellar/node/26.1.0/bin/node'), '/opt/homebrew/opt/node/bin/node');
});
