// Sends a request to the host process that owns the session's browser. An `open` request starts the host if none is
// running.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Settings } from '../config/settings.ts';
import { getSiblingEntryUrl } from '../util/package-paths.ts';
import { readTextFile } from '../util/read-text-file.ts';
import { UserError } from '../util/user-error.ts';
import { type BrowserRequest, createNoPageError, requirePermission } from './request.ts';
import { getSessionPathPrefix } from './session-path.ts';

const START_TIMEOUT_MS = 30_000;
const POLL_INTERVAL_MS = 15;

async function connectToHost(path: string): Promise<Socket | undefined> {
  const address = readTextFile(`${path}.address`);
  if (!address) return undefined;
  const socket = connect({ path: address });
  return once(socket, 'connect').then(
    () => socket,
    () => undefined,
  );
}

async function startHost({ home, env }: Settings, session: string): Promise<Socket> {
  const entry = fileURLToPath(getSiblingEntryUrl('session-host.entry', import.meta.url));
  let host: ChildProcess | undefined;
  for (
    const deadline = Date.now() + START_TIMEOUT_MS;
    Date.now() < deadline && !host?.exitCode;
    await delay(POLL_INTERVAL_MS)
  ) {
    // A new host exits with code 0 while another holds the session lock. That one may be shutting down, so spawn again.
    if (!host || host.exitCode === 0) {
      host = spawn(process.execPath, [entry, session], {
        cwd: tmpdir(),
        env: { ...env, CAVEMAN_HOME: home },
        detached: true,
        stdio: 'ignore',
        windowsHide: true,
      });
      host.unref();
    }
    const socket = await connectToHost(getSessionPathPrefix(home, session));
    if (socket) return socket;
  }
  throw new UserError(`The browser bridge did not start. Check that ${home} and ${tmpdir()} can be written to.`);
}

export async function sendSessionRequest(
  settings: Settings,
  session: string,
  request: BrowserRequest,
): Promise<string> {
  requirePermission(request.op, settings.browserPermissions);
  let socket = await connectToHost(getSessionPathPrefix(settings.home, session));
  if (!socket && request.op === 'close') return 'Closed.';
  if (!socket && request.op !== 'open') throw createNoPageError();
  socket ??= await startHost(settings, session);
  // The protocol is line-delimited, and the host's readline also splits at U+2028 and U+2029, so escape them.
  socket.write(`${JSON.stringify(request).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')}\n`);
  const reply = await text(socket).catch(() => '');
  if (!reply) throw new UserError('The browser was closed before it answered. Open the page again.');
  const { text: responseText, error } = JSON.parse(reply);
  if (error !== undefined) throw new UserError(error);
  return responseText;
}
