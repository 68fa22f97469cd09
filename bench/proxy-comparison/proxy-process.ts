// Starts each proxy in a separate process, with an empty home directory and no inherited environment variable except
// PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getDistPath } from '../../src/util/package-paths.ts';
import { readTextFile } from '../../src/util/read-text-file.ts';
import { UserError } from '../../src/util/user-error.ts';

const DEFAULT_RETRIEVE_TOOL = 'mcp__caveman__caveman_retrieve';
const STARTUP_TIMEOUT_MS = 180_000;
const POLL_INTERVAL_MS = 2;
const SIMULATED_CLOCK_URL = new URL('simulated-clock.js', import.meta.url);
const IS_POSIX = process.platform !== 'win32';

export interface ProxyConfig {
  name: string;
  /** Arguments for Node, or a shell command line. */
  command: string[] | string;
  retrieveTool: string;
}

export interface RunningProxy extends ProxyConfig, Disposable {
  url: string;
  startMs: number;
  /** Returns null on platforms other than Linux. */
  getPeakMemoryMB(): number | null;
}

function parseNameValue(text: string): [string, string] {
  const [, name, value] = /^([\w-]+)=(.+)/s.exec(text) ?? [];
  if (!name || !value) throw new UserError(`"${text}" must start with the proxy's name, as in other=${text}`);
  return [name, value];
}

export function createProxyConfigs(proxyOptions: string[], retrieveTools: string[]): ProxyConfig[] {
  const tools = new Map(retrieveTools.map(parseNameValue));
  const commands: [string, ProxyConfig['command']][] = [
    ['pass-through', [join(import.meta.dirname, 'pass-through.js')]],
    ['caveman-ts', [getDistPath('caveman-proxy.js'), 'serve']],
    ...proxyOptions.map(parseNameValue),
  ];
  return commands.map(([name, command]) => ({ name, command, retrieveTool: tools.get(name) ?? DEFAULT_RETRIEVE_TOOL }));
}

async function findFreePort(): Promise<number> {
  await using server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  const failure = await once(socket, 'connect').catch((error) => error);
  socket.destroy();
  return !(failure instanceof Error);
}

// A detached process group does not receive Ctrl+C, so the exit handlers must run to kill it.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

export async function startProxyProcess(proxyConfig: ProxyConfig, upstream: string): Promise<RunningProxy> {
  const { name, command } = proxyConfig;
  const [port, home] = [await findFreePort(), mkdtempSync(join(tmpdir(), 'caveman-bench-'))];
  const env = {
    ...{
      PATH: process.env.PATH,
      HOME: home,
      USERPROFILE: home,
      DO_NOT_TRACK: '1',
      NODE_OPTIONS: `--import=${SIMULATED_CLOCK_URL}`,
      PORT: String(port),
      UPSTREAM: upstream,
    },
    ...{
      CAVEMAN_LISTEN: `127.0.0.1:${port}`,
      CAVEMAN_ANTHROPIC_BASE_URL: upstream,
      CAVE_SSRF_ALLOWLIST: new URL(upstream).host,
    },
  };
  const logDescriptor = openSync(join(home, 'log'), 'w');
  const options = { env, stdio: ['ignore' as const, logDescriptor, logDescriptor], detached: IS_POSIX };
  const startedAtMs = performance.now();
  const child = Array.isArray(command)
    ? spawn(process.execPath, command, options)
    : spawn(IS_POSIX ? `exec ${command}` : command, { ...options, shell: true });
  closeSync(logDescriptor);

  const isRunning = () => child.exitCode === null && child.signalCode === null;
  function stopProcess(): void {
    process.off('exit', stopProcess);
    if (child.pid && isRunning()) process.kill(IS_POSIX ? -child.pid : child.pid, 'SIGKILL');
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
  process.once('exit', stopProcess);

  while (!(await isListening(port))) {
    if (!isRunning() || performance.now() - startedAtMs > STARTUP_TIMEOUT_MS) {
      const logTail = readTextFile(join(home, 'log'))?.slice(-2000);
      stopProcess();
      throw new UserError(`${name} did not listen on $PORT. Its output:\n${logTail}`);
    }
    await sleep(POLL_INTERVAL_MS);
  }
  return {
    ...proxyConfig,
    url: `http://127.0.0.1:${port}`,
    startMs: Math.round(performance.now() - startedAtMs),
    getPeakMemoryMB() {
      const [, kilobytes] = /VmHWM:\s*(\d+)/.exec(readTextFile(`/proc/${child.pid}/status`) ?? '') ?? [];
      return kilobytes ? Math.round(Number(kilobytes) / 1024) : null;
    },
    [Symbol.dispose]: stopProcess,
  };
}
