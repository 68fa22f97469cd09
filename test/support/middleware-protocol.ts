// A raw client for the middleware protocol that uses none of the caveman-ts extensions.
import { hash } from 'node:crypto';
import { loadSettings } from '../../src/config/settings.ts';
import { startProxy } from '../../src/server/start-proxy.ts';
import { createTempDirectory } from './temp-directory.ts';

export const computeSha256 = (text) => hash('sha256', text);

export const findScopedHandle = (text) => /cmw_[0-9a-f]{48}/.exec(text)?.[0];

export const createTestScope = (fields = {}) => ({
  namespace: 'shop',
  session_id: crypto.randomUUID(),
  branch_id: 'main',
  cache_epoch: '0',
  ...fields,
});

export const createTestSegment = (id, content, fields = {}) => ({
  id,
  source_id: `source-${id}`,
  kind: 'tool_result',
  cache_region: 'live_zone',
  content,
  sha256: computeSha256(content),
  protected: false,
  opaque: false,
  ...fields,
});

/** Creates a client for the runtime at `url`. Each call resolves to the status, headers and parsed body. */
export async function createProtocolClient(url, headers = {}) {
  async function call(route, body, init = {}) {
    const response = await fetch(`${url}/caveman/v1/middleware/${route}`, {
      method: body === undefined ? 'GET' : 'POST',
      body: typeof body === 'object' ? JSON.stringify({ schema_version: 1, ...body }) : body,
      ...init,
      headers: { 'content-type': 'application/json', ...headers, ...init.headers },
    });
    const reply = await response.json();
    return { status: response.status, headers: response.headers, body: reply, code: reply.error?.code };
  }
  const { body: capabilities } = await call('capabilities');
  const request = (scope, segments, fields = {}) => ({
    request_id: crypto.randomUUID(),
    logical_call_id: 'call',
    attempt_id: 'attempt',
    idempotency_key: 'key',
    scope,
    sequence: segments.length,
    adapter: { id: 'test', version: '1', framework_version: '1', serialization_revision: '1' },
    model: null,
    mode: 'compress',
    policy: { revision: 'any', transforms: capabilities.transforms?.map(({ transform_id }) => transform_id) },
    context_manifest: segments.map(({ id, sha256 }) => ({ id, sha256 })),
    recovery_binding: { id: 'binding', kind: 'host_tool', tool_name: 'caveman_retrieve', overhead_text: 'a tool' },
    segments,
    ...fields,
  });
  return { call, capabilities, request, optimize: (...parts) => call('optimize', request(...parts)) };
}

/**
 * Starts an in-process runtime on a free port with a temporary home. The deadlines are long enough for a loaded
 * machine.
 */
export async function startRuntime(env = {}) {
  const settings = await loadSettings({
    CAVEMAN_HOME: env.CAVEMAN_HOME ?? createTempDirectory(),
    CAVEMAN_LISTEN: '127.0.0.1:0',
    CAVEMAN_MIDDLEWARE_DEADLINE_MS: '60000',
    CAVEMAN_MIDDLEWARE_RETRIEVE_DEADLINE_MS: '60000',
    ...env,
  });
  const proxy = await startProxy(settings);
  return Object.assign(proxy, { home: settings.home }, await createProtocolClient(proxy.url));
}
