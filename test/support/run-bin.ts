import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';

export const getBinPath = (name) => join(import.meta.dirname, '../../dist', `${name}.js`);

/** Returns an environment that inherits only PATH from the developer's. */
export const createCleanEnv = (home, extra = {}) => ({
  PATH: process.env.PATH,
  HOME: home,
  USERPROFILE: home,
  ...extra,
});

/** Runs a built executable until it exits. It is asynchronous, so mocks in the test process can respond to it. */
export async function runBin(name, args, { env, input = '', cwd = env.HOME }) {
  const child = spawn(process.execPath, [getBinPath(name), ...args], { env, cwd });
  child.stdin.on('error', () => {}).end(input);
  const [bytes, stderr, [status, signal]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { bytes, stdout: bytes.toString(), stderr, status, signal };
}
