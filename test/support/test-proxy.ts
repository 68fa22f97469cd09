import { loadSettings } from '../../src/config/settings.ts';
import { startProxy } from '../../src/server/start-proxy.ts';
import { createTempDirectory } from './temp-directory.ts';

/**
 * Returns the variables for a proxy with a temporary home and a free port, whose Anthropic upstream is the mock
 * `provider`.
 */
export const createProxyEnv = (provider, env = {}) => ({
  CAVEMAN_HOME: env.CAVEMAN_HOME ?? createTempDirectory(),
  CAVEMAN_LISTEN: '127.0.0.1:0',
  CAVEMAN_ANTHROPIC_BASE_URL: provider.url,
  CAVE_SSRF_ALLOWLIST: provider.host,
  ...env,
});

/** Starts an in-process proxy configured by `createProxyEnv`. */
export async function startTestProxy(provider, env = {}, options = {}) {
  const settings = await loadSettings(createProxyEnv(provider, env));
  const proxy = await startProxy(settings, options);
  const post = (body, { path = '/v1/messages', base = proxy.url, headers, ...init } = {}) =>
    fetch(base + path, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'x-api-key': 'sk-ant-made-up',
        'anthropic-version': '2023-06-01',
        ...headers,
      },
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
      ...init,
    });
  return Object.assign(proxy, { home: settings.home, post });
}
