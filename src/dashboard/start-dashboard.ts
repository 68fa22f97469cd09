// The dashboard's HTTP server. It listens on loopback, is read-only, and serves data only with the token generated at
// startup.
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Settings } from '../config/settings.ts';
import { checkHost } from '../http/check-origin.ts';
import { HttpError } from '../http/http-error.ts';
import { http } from '../http/node-http.ts';
import { sendJson } from '../http/send-json.ts';
import { describeStoreFailure } from '../store/describe-failure.ts';
import type { Store } from '../store/store.ts';
import { getDistPath } from '../util/package-paths.ts';
import { getErrorCode, getErrorMessage, UserError } from '../util/user-error.ts';
import { createApi } from './api.ts';

const ONE_TIME_TOKEN_TTL_MS = 120_000;

const STATIC_FILES = new Map([
  ['/', ['index.html', 'text/html; charset=utf-8']],
  ['/main.js', ['main.js', 'text/javascript; charset=utf-8']],
  ['/style.css', ['style.css', 'text/css; charset=utf-8']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
] as const) as Map<string, readonly [name: string, type: string]>;

const SECURITY_HEADERS = new Map(
  Object.entries({
    'content-security-policy':
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  }),
);

export interface Dashboard extends AsyncDisposable {
  /** The token is in the fragment, which a browser never sends. */
  url: string;
  /**
   * Creates a URL for use as a process argument, which other local users can read. Its token works once, within
   * ONE_TIME_TOKEN_TTL_MS.
   */
  createOneTimeUrl(): string;
}

const generateSecret = () => randomBytes(24).toString('base64url');
/** Secrets are compared by hash, so the comparison time reveals nothing about them. */
const hashSecret = (secret: string) => hash('sha256', secret);

export async function startDashboard(store: Store, settings: Settings, port = 0): Promise<Dashboard> {
  const abortController = new AbortController();
  const api = createApi(store, settings, abortController.signal);
  const token = generateSecret();
  const oneTimeTokenExpiries = new Map<string, number>();

  function authorizeRequest({ headers }: IncomingMessage, path: string): void {
    if (headers.origin !== undefined && headers.origin !== `http://${headers.host}`) {
      throw new HttpError(403, 'forbidden_origin', 'Cross-origin requests are not allowed.');
    }
    const presentedHash = hashSecret(headers.authorization?.replace(/^Bearer /, '') ?? '');
    if (path === '/api/token' && Date.now() < (oneTimeTokenExpiries.get(presentedHash) ?? 0))
      oneTimeTokenExpiries.delete(presentedHash);
    else if (presentedHash !== hashSecret(token)) {
      throw new HttpError(
        401,
        'unauthorized',
        'Open the link that `caveman dashboard` printed. Each launch has its own.',
      );
    }
  }

  async function handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkHost(request);
    if (request.method !== 'GET')
      throw new HttpError(405, 'read_only', 'The dashboard accepts only GET requests.', { allow: 'GET' });
    const { pathname, searchParams } = new URL(`http://127.0.0.1${request.url}`);
    const [name, type] = STATIC_FILES.get(pathname) ?? [];
    if (name) {
      const body = await readFile(getDistPath('dashboard', name));
      return void response.writeHead(200, { 'content-type': type }).end(body);
    }
    authorizeRequest(request, pathname);
    if (pathname === '/api/token') return sendJson(response, 200, { token });
    const route = pathname.replace(/^\/api\//, '');
    if (!Object.hasOwn(api, route)) throw new HttpError(404, 'not_found', 'There is no such page.');
    sendJson(response, 200, await api[route as keyof typeof api](Object.fromEntries(searchParams)));
  }

  const server = http.createServer((request, response) =>
    handleRequest(request, response.setHeaders(SECURITY_HEADERS)).catch((error) => {
      const message = error?.errcode ? describeStoreFailure(error, settings.home) : getErrorMessage(error);
      const { status = 500, headers = {} } = error instanceof HttpError ? error : {};
      sendJson(response, status, { message }, headers);
    }),
  );
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    abortController.abort();
    throw new UserError(`Cannot listen on port ${port} (${getErrorCode(error)}). Choose another port, or omit --port.`);
  }
  const createUrl = (secret: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${secret}`;
  return {
    url: createUrl(token),
    createOneTimeUrl() {
      const secret = generateSecret();
      oneTimeTokenExpiries.set(hashSecret(secret), Date.now() + ONE_TIME_TOKEN_TTL_MS);
      return createUrl(secret);
    },
    [Symbol.asyncDispose]() {
      abortController.abort();
      return new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
    },
  };
}
