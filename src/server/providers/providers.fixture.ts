import { once } from 'node:events';
import { createCallId } from '../../../test/support/conversation.ts';
import { startServer } from '../../../test/support/start-server.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { loadSettings } from '../../config/settings.ts';
import { startProxy } from '../start-proxy.ts';

const PROVIDERS = ['anthropic', 'openai', 'chatgpt', 'gemini', 'code_assist', 'bedrock', 'vertex', 'azure'];

/** Points every provider at one loopback server, so that no request can leave the machine. */
export const createAllProvidersEnv = ({ url, host }, getBasePath = () => '') => ({
  ...Object.fromEntries(PROVIDERS.map((name) => [`CAVEMAN_${name.toUpperCase()}_BASE_URL`, url + getBasePath(name)])),
  CAVEMAN_HOME: createTempDirectory(),
  CAVEMAN_LISTEN: '127.0.0.1:0',
  CAVE_SSRF_ALLOWLIST: host,
  AWS_EC2_METADATA_DISABLED: 'true',
});

/** Starts a mock provider that records each request in `requests` and responds with `reply`. */
export async function startRecordingProvider() {
  const recorder = { requests: [], reply: { type: 'application/json', body: '{}' } };
  const listener = await startServer(({ url, method, headers }, response, body) => {
    recorder.requests.push({ url, method, headers, body });
    const { type, status = 200, headers: extraHeaders } = recorder.reply;
    response.writeHead(status, { 'content-type': type, ...extraHeaders }).end(recorder.reply.body);
  });
  return Object.assign(recorder, listener);
}

/**
 * Starts an in-process proxy. `send` resolves after the response has been read, with the request's record if there is
 * one.
 */
export async function startProxyWithEnv(env) {
  const proxy = await startProxy(await loadSettings(env));
  const { events } = proxy.services;
  const records = [];
  events.on('request', (record) => records.push(record));

  async function send(path, content, { headers, base = proxy.url, method = 'POST' } = {}) {
    const body = typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content);
    const [recordIndex, responseSent] = [records.length, once(events, 'responseSent')];
    const response = await fetch(base + path, {
      method,
      body,
      headers: { authorization: 'Bearer made-up', ...headers },
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    await responseSent;
    return { status: response.status, headers: response.headers, bytes, record: records[recordIndex] };
  }
  return Object.assign(proxy, { records, send });
}

export const TASK = { user: 'Find out why the payment failed.' };

export const createCall = (
  output,
  { id = createCallId(), name = 'Bash', input = { command: `./run ${id}` }, ...rest } = {},
) => ({
  id,
  name,
  input,
  output,
  ...rest,
});

export const createTurn = (...calls) => ({ say: 'Let me look.', calls });
