// No service manager runs here. The definitions are validated, and their command is run as a manager would run it.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { getEntryCommand } from '../../../src/always-on/integrations.ts';
import { describeUserService } from '../../../src/always-on/user-service.ts';
import { trackDaemon } from '../../support/always-on.ts';
import { createAgentWorkspace, writeFiles } from '../../support/real-agents.ts';
import { waitUntil } from '../../support/team.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';

const COMMAND = [process.execPath, '/home/Zoë & co/100% $x/always-on.entry.js', 'watch', '/home/<a b>/.caveman'];
const getDefinition = (platform) =>
  describeUserService(COMMAND, { HOME: '/home/me', USERNAME: 'me' }, '/home/me', platform).definition;
const parseWithPython = (expression, input) =>
  JSON.parse(
    execFileSync(
      'python3',
      [
        '-c',
        `import json, plistlib, sys, xml.etree.ElementTree as xml; data = sys.stdin.buffer.read(); print(json.dumps(${expression}))`,
      ],
      { input },
    ),
  );

test('systemd accepts the unit', () => {
  const directory = createTempDirectory();
  writeFiles(directory, { 'caveman-ts.service': getDefinition('linux') });
  const { status, stderr } = spawnSync('systemd-analyze', ['--user', 'verify', './caveman-ts.service'], {
    cwd: directory,
    env: { PATH: process.env.PATH, HOME: directory, XDG_RUNTIME_DIR: directory },
    encoding: 'utf8',
  });
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /caveman-ts\.service/);
});

test('the launchd and Task Scheduler definitions parse to the command', () => {
  const plist = parseWithPython('plistlib.loads(data)', getDefinition('darwin'));
  assert.deepEqual([plist.ProgramArguments, plist.RunAtLoad], [COMMAND, true]);
  const taskArguments = parseWithPython('xml.fromstring(data).findtext(".//{*}Arguments")', getDefinition('win32'));
  assert.equal(taskArguments, `--headless "${COMMAND.join('" "')}"`);
});

test("the service's command starts the proxy, restarts it after SIGKILL, and exits after disable", async () => {
  const workspace = createAgentWorkspace();
  await using daemon = trackDaemon(workspace);
  await workspace.run(['caveman', 'enable', 'claude', '--no-service']);
  await daemon.kill();
  const [node, script] = getEntryCommand();
  using service = spawn(node, [script, 'watch', `${workspace.home}/.caveman`], { env: { HOME: workspace.home } });
  const exit = once(service, 'exit');
  await waitUntil(daemon.getInfo);
  await daemon.kill();
  await waitUntil(daemon.getInfo);
  await workspace.run(['caveman', 'disable']);
  assert.deepEqual(await exit, [0, null]);
});
