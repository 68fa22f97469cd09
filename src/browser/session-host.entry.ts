// Keeps one session's browser running between CLI calls, and exits when the browser closes. Its socket is owner-only.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { loadSettings } from '../config/settings.ts';
import { formatCommandMarker } from '../policy/marker.ts';
import { openStore } from '../store/open-store.ts';
import { writePrivateFile } from '../util/private-file.ts';
import { tryAcquireLock } from '../util/try-lock.ts';
import { getErrorMessage } from '../util/user-error.ts';
import { createBridge } from './bridge.ts';
import { createOriginalSaver } from './original-saver.ts';
import { getSessionPathPrefix } from './session-path.ts';

/** The parent process may be killed before it sends a request. */
const FIRST_REQUEST_TIMEOUT_MS = 30_000;

const session = process.argv[2] ?? '';
const settings = await loadSettings();
const path = getSessionPathPrefix(settings.home, session);
const lock = tryAcquireLock(`${path}.lock`);
if (!lock) process.exit();

// A socket path has a length limit, which a path under the home directory may exceed.
const socketDirectory = mkdtempSync(join(tmpdir(), 'caveman-'));
const address =
  process.platform === 'win32' ? `\\\\.\\pipe\\caveman-${crypto.randomUUID()}` : join(socketDirectory, 'socket');
process.once('exit', () => {
  for (const temporaryPath of [socketDirectory, `${path}.address`])
    rmSync(temporaryPath, { recursive: true, force: true });
  lock[Symbol.dispose]();
});

const shutDown = () => server.close(() => process.exit());
const runRequest = createBridge({
  settings,
  session,
  saveOriginal: createOriginalSaver(await openStore(settings), formatCommandMarker),
  onIdle: shutDown,
});
const firstRequestTimer = setTimeout(shutDown, FIRST_REQUEST_TIMEOUT_MS);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => runRequest({ op: 'close' }));

const server = createServer((socket) => {
  // The client may disconnect before the response is ready.
  const lines = createInterface(socket).on('error', () => {});
  lines.once('line', async (line) => {
    clearTimeout(firstRequestTimer);
    const reply = await Promise.try(() => runRequest(JSON.parse(line))).then(
      (text) => ({ text }),
      (error) => ({ error: getErrorMessage(error) }),
    );
    socket.end(JSON.stringify(reply));
  });
}).listen(address);
await once(server, 'listening');
writePrivateFile(`${path}.address`, address);
