// Shared helpers of the team tests: fake credentials, a replica in a child process, and client requests.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { computeSha256 } from './middleware-protocol.ts';
import { createCleanEnv, getBinPath } from './run-bin.ts';
import { spawnListener } from './spawn-proxy.ts';
import { createTempDirectory } from './temp-directory.ts';

export const SHARED_TOKEN = 'made-up-shared-token-0123456789';

export const createEncryptionKey = () => randomBytes(32).toString('base64');
export const createBearerHeaders = (token) => ({ authorization: `Bearer ${token}` });

export function createTempFile(content, name = 'file') {
  const path = join(createTempDirectory(), name);
  writeFileSync(path, content);
  return path;
}

/**
 * Returns token map JSON in which each principal has the token `token-of-NAME`, unless its name starts with `oidc:` or
 * `mtls:`.
 */
export const createTokenMap = (grants) =>
  JSON.stringify({
    principals: Object.entries(grants).map(([name, grant]) => ({
      name,
      token_sha256: /^(oidc|mtls):/.test(name) ? undefined : [computeSha256(`token-of-${name}`)],
      ...grant,
    })),
  });

/** Returns a user environment that cannot reach the developer's keychain. */
export const createUserEnv = (extra = {}, home = createTempDirectory()) =>
  createCleanEnv(home, { DBUS_SESSION_BUS_ADDRESS: `unix:path=${join(home, 'no-bus')}`, ...extra });

/** Polls `condition` and resolves to its first truthy value. Rejects after `timeoutMs`. */
export async function waitUntil(condition, timeoutMs = 60_000) {
  for (const deadline = performance.now() + timeoutMs; performance.now() < deadline; await sleep(25)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Timed out after ${timeoutMs} ms waiting for: ${condition}`);
}

/** Unlike `fetch`, this sends every header unmodified and accepts TLS options. With `body`, it sends a JSON POST. */
export async function sendHttpRequest(url, { body, headers, ...options } = {}) {
  const request = (url.startsWith('https:') ? https : http).request(url, {
    method: body === undefined ? 'GET' : 'POST',
    headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...headers },
    agent: false,
    ...options,
  });
  const [reply] = await once(request.end(typeof body === 'object' ? JSON.stringify(body) : body), 'response');
  const { socket } = reply;
  const bodyText = await text(reply);
  const json = /json/.test(reply.headers['content-type']) && bodyText ? JSON.parse(bodyText) : undefined;
  return { status: reply.statusCode, headers: reply.headers, text: bodyText, json, socket };
}

/** Resolves to the caller's principal name, or to the HTTP status if authentication fails. */
export async function fetchPrincipal(proxy, options) {
  const { status, json } = await sendHttpRequest(`${proxy.url}/caveman/v1/whoami`, options);
  return json.principal ?? status;
}

/** Resolves to the value of `series` in the proxy's metrics. */
export async function fetchMetric(proxy, series, options) {
  const { text } = await sendHttpRequest(`${proxy.url}/metrics`, options);
  const line = text.split('\n').find((candidate) => candidate.startsWith(`${series} `));
  return line === undefined ? undefined : Number(line.slice(series.length));
}

/** Runs `caveman-proxy serve` and resolves once it listens. `lines` accumulates its parsed log records. */
export async function startReplica(env, home = createTempDirectory()) {
  const lines = [];
  const replica = await spawnListener(
    [process.execPath, getBinPath('caveman-proxy'), 'serve'],
    { env: createCleanEnv(home, { CAVEMAN_LISTEN: '127.0.0.1:0', ...env }) },
    (line) => {
      const record = JSON.parse(line);
      lines.push(record);
      return record.msg === 'listening' ? record.url : undefined;
    },
  );
  return Object.assign(replica, { home, lines });
}
