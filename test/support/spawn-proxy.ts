import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { getBinPath } from './run-bin.ts';

/**
 * Spawns `command` and resolves once `parseUrl` returns a URL for a line of its stdout. Rejects with its stderr if it
 * exits first. `kill` resolves to `{ stderr, status, signal }`.
 */
export async function spawnListener([executable, ...args], options, parseUrl) {
  const child = spawn(executable, args, options);
  const listener = { child, stderr: '' };
  child.stderr.setEncoding('utf8').on('data', (chunk) => {
    listener.stderr += chunk;
  });
  const completion = once(child, 'close').then(([status, signal]) => ({ stderr: listener.stderr, status, signal }));
  const url = await new Promise((resolve, reject) => {
    createInterface(child.stdout).on('line', (line) => {
      const parsedUrl = parseUrl(line);
      if (parsedUrl) resolve(parsedUrl);
    });
    completion.then(
      ({ stderr, status, signal }) => reject(new Error(`The proxy exited with ${signal ?? status}: ${stderr}`)),
      reject,
    );
  });
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return completion;
  };
  return Object.assign(listener, { url, host: new URL(url).host, kill, [Symbol.asyncDispose]: () => kill() });
}

/** Runs `caveman start` in a child process. `command` holds the executable and the arguments that precede `start`. */
export async function spawnProxy(env, { command = [process.execPath, getBinPath('caveman')], ...options } = {}) {
  const proxy = await spawnListener(
    [...command, 'start'],
    { env: { PATH: process.env.PATH, ...env }, ...options },
    (line) => /listening on (\S+)/.exec(line)?.[1],
  );
  const post = (body, init) =>
    fetch(`${proxy.url}/v1/messages`, {
      method: 'POST',
      headers: { 'x-api-key': 'sk-ant-made-up' },
      body: JSON.stringify(body),
      ...init,
    });
  return Object.assign(proxy, { post });
}
