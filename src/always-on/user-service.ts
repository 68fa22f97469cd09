// The definitions with which systemd, launchd and the Windows Task Scheduler run a command from login on.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { getHomeDirectory } from '../agents/directories.ts';
import { MANAGED_FILE_MARKER } from '../agents/install/managed-file.ts';
import type { Environment } from '../config/resolve-settings.ts';

const SERVICE_NAME = 'caveman-ts';
const COMMAND_TIMEOUT_MS = 20_000;

export interface UserService {
  managerName: string;
  path: string;
  definition: string;
  /** Succeeds if the manager runs for this user. */
  probeCommand: string[];
  registerCommands: string[][];
  unregisterCommands: string[][];
}

const escapeXml = (text: string) => text.replace(/[^ -~]|[<>&]/gu, (character) => `&#${character.codePointAt(0)};`);
const quoteSystemdWord = (word: string) => JSON.stringify(word).replace(/[%$]/g, '$&$&');

function describeSystemdService(command: string[], env: Environment): UserService {
  const [systemctl, unitName] = [['systemctl', '--user'], `${SERVICE_NAME}.service`];
  return {
    managerName: 'systemd',
    path: join(env.XDG_CONFIG_HOME || join(getHomeDirectory(env), '.config'), 'systemd', 'user', unitName),
    definition: `# ${MANAGED_FILE_MARKER}
[Unit]
Description=caveman always-on proxy

[Service]
ExecStart=${command.map(quoteSystemdWord).join(' ')}
Restart=on-failure
RestartSec=2
# The proxy is a child process, which outlives the service until its last session ends.
KillMode=process

[Install]
WantedBy=default.target
`,
    probeCommand: [...systemctl, 'show-environment'],
    registerCommands: [
      [...systemctl, 'enable', unitName],
      [...systemctl, 'restart', unitName],
    ],
    unregisterCommands: [[...systemctl, 'disable', '--now', unitName]],
  };
}

function describeLaunchdService(command: string[], env: Environment): UserService {
  const domain = `gui/${process.getuid?.()}`;
  const path = join(getHomeDirectory(env), 'Library', 'LaunchAgents', `${SERVICE_NAME}.plist`);
  return {
    managerName: 'launchd',
    path,
    definition: `<?xml version="1.0" encoding="UTF-8"?>
<!-- ${MANAGED_FILE_MARKER} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>${SERVICE_NAME}</string>
  <key>ProgramArguments</key><array>${command.map((word) => `<string>${escapeXml(word)}</string>`).join('')}</array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
`,
    probeCommand: ['launchctl', 'print', domain],
    registerCommands: [['launchctl', 'bootstrap', domain, path]],
    unregisterCommands: [['launchctl', 'bootout', `${domain}/${SERVICE_NAME}`]],
  };
}

/** The definition is ASCII without an encoding declaration, because `schtasks` rejects one that names UTF-8. */
function describeScheduledTask(command: string[], env: Environment, home: string): UserService {
  const path = join(home, `${SERVICE_NAME}.task.xml`);
  const userId = escapeXml([env.USERDOMAIN, env.USERNAME].filter(Boolean).join('\\'));
  return {
    managerName: 'Task Scheduler',
    path,
    definition: `<!-- ${MANAGED_FILE_MARKER} -->
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>${userId}</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="User"><UserId>${userId}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec><Command>conhost.exe</Command><Arguments>--headless ${escapeXml(command.map((word) => `"${word}"`).join(' '))}</Arguments></Exec>
  </Actions>
</Task>
`,
    probeCommand: ['schtasks', '/Query'],
    registerCommands: [
      ['schtasks', '/Create', '/F', '/TN', SERVICE_NAME, '/XML', path],
      ['schtasks', '/Run', '/TN', SERVICE_NAME],
    ],
    unregisterCommands: [['schtasks', '/Delete', '/F', '/TN', SERVICE_NAME]],
  };
}

export function describeUserService(
  command: string[],
  env: Environment,
  home: string,
  platform = process.platform,
): UserService {
  if (platform === 'win32') return describeScheduledTask(command, env, home);
  return (platform === 'darwin' ? describeLaunchdService : describeSystemdService)(command, env);
}

/** Returns true if every command succeeds. It stops at the first failure. */
export const runServiceCommands = (commands: string[][], env: Environment): boolean =>
  commands.every(
    ([program = '', ...args]) =>
      spawnSync(program, args, { env, stdio: 'ignore', timeout: COMMAND_TIMEOUT_MS, windowsHide: true }).status === 0,
  );
