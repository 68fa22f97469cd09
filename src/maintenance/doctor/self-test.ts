// Runs the proxy and the hook once each, in a temporary home and against a stub provider on loopback. No request leaves
// the machine.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { getNodePath } from '../../agents/install/node-command.ts';
import { getRetrieveServerArgs } from '../../agents/retrieve-server.ts';
import { loadSettings } from '../../config/settings.ts';
import { getHookArgs } from '../../hooks/setup-integration.ts';
import { http } from '../../http/node-http.ts';
import { sendJson } from '../../http/send-json.ts';
import { HANDLE_PATTERN, RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { startProxy } from '../../server/start-proxy.ts';
import { VERSION } from '../../util/version.ts';

const TIMEOUT_MS = 30_000;

const SAMPLE_LOG = Array.from({ length: 300 }, (_, line) =>
  line === 150 ? 'ERROR request 150 failed: timed out' : `INFO request ${line} served in ${20 + (line % 9)} ms`,
).join('\n');

const SAMPLE_REQUEST = {
  model: 'claude-sonnet-4-5',
  max_tokens: 1,
  tools: [{ name: RETRIEVE_TOOL_NAME, input_schema: { type: 'object' } }],
  messages: [
    { role: 'user', content: 'Why did it fail?' },
    { role: 'assistant', content: [{ type: 'tool_use', id: 'doctor', name: 'Bash', input: { command: './serve' } }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'doctor', content: SAMPLE_LOG }] },
  ],
};

/** Throws unless the MCP server returns `SAMPLE_LOG` for the handle in `compressedText`. */
async function checkRetrieve(compressedText: string, home: string): Promise<void> {
  const handle = HANDLE_PATTERN.exec(compressedText)?.[0];
  if (!handle) throw new Error('the sample log was not compressed');
  await using cleanup = new AsyncDisposableStack();
  const client = cleanup.adopt(new Client({ name: 'caveman-doctor', version: VERSION }), (openClient) =>
    openClient.close(),
  );
  await client.connect(
    new StdioClientTransport({ command: getNodePath(), args: getRetrieveServerArgs(home), stderr: 'ignore' }),
  );
  const { content } = await client.callTool({ name: RETRIEVE_TOOL_NAME, arguments: { handle } });
  if (content[0]?.type !== 'text' || content[0].text !== SAMPLE_LOG)
    throw new Error('the MCP server did not return the exact original');
}

export async function runProxySelfTest(home: string): Promise<string> {
  await using provider = http.createServer(async (request, response) => sendJson(response, 200, await text(request)));
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  const upstreams = { anthropic: `http://127.0.0.1:${(provider.address() as AddressInfo).port}` };
  await using proxy = await startProxy(await loadSettings({ CAVEMAN_HOME: home, CAVEMAN_LISTEN: '127.0.0.1:0' }));
  const url = proxy.runUrl({ id: 'doctor', agent: 'doctor', mode: 'compress', upstreams });
  const options = { method: 'POST', agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) };
  const [response] = await once(
    http.request(`${url}/v1/messages`, options).end(JSON.stringify(SAMPLE_REQUEST)),
    'response',
  );
  await checkRetrieve(await text(response), home);
  return 'a request was compressed, and the MCP server returned the original';
}

export async function runHookSelfTest(home: string): Promise<string> {
  const execution = promisify(execFile)(getNodePath(), getHookArgs(home), { env: {}, timeout: TIMEOUT_MS });
  execution.child.stdin
    ?.on('error', () => {})
    .end(JSON.stringify({ tool_name: 'Bash', tool_response: { stdout: SAMPLE_LOG } }));
  await checkRetrieve((await execution).stdout, home);
  return 'a result was compressed, and the MCP server returned the original';
}
