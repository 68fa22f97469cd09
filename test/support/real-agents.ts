// Runs the real coding agents, as installed by .ci/install/agents.sh, in a temporary home with a fake API key.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createCleanEnv, getBinPath } from './run-bin.ts';
import { spawnProxy } from './spawn-proxy.ts';
import { createTempDirectory } from './temp-directory.ts';

const RUN_TIMEOUT_MS = 180_000;

const repositoryRoot = join(import.meta.dirname, '../..');
const AGENTS_PATH = [
  join(repositoryRoot, 'test/agents/node_modules/.bin'),
  process.env.PATH,
  join(repositoryRoot, '.cache/aider/bin'),
];

export function writeFiles(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  }
}

/**
 * Creates a home directory and a git repository containing `files`. Both paths contain a space, and the agents are on
 * PATH.
 */
export function createAgentWorkspace(files = {}) {
  const tempDirectory = createTempDirectory();
  const [home, repo, tmp] = ['the home', 'the repo', 'tmp'].map((name) => join(tempDirectory, name));
  for (const directory of [home, repo, tmp]) mkdirSync(directory);
  writeFiles(repo, files);
  // Port 0 prevents a wrapped agent from connecting to the developer's own proxy.
  const env = createCleanEnv(home, { PATH: AGENTS_PATH.join(delimiter), TMPDIR: tmp, CAVEMAN_LISTEN: '127.0.0.1:0' });
  execFileSync('git', ['init', '--quiet'], { cwd: repo, env });

  /** Starts `caveman`, `cavemem` or an agent in the repository. The returned promise exposes the process as `child`. */
  function run([command, ...args], extraEnv = {}) {
    const spawnArgs = command.startsWith('cavem')
      ? [process.execPath, [getBinPath(command), ...args]]
      : [command, args];
    const child = spawn(...spawnArgs, {
      cwd: repo,
      env: { ...env, ...extraEnv },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: RUN_TIMEOUT_MS,
    });
    const completion = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return Object.assign(
      completion.then(([stdout, stderr, [status, signal]]) => ({ stdout, stderr, status, signal })),
      { child },
    );
  }

  return { home, repo, tmp, env, run };
}

/** Starts `caveman start` in the workspace, and resolves with its process and `host:port` once it listens. */
export const startListener = ({ env }, extraEnv = {}) => spawnProxy({ ...env, ...extraEnv });
