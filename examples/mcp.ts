import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { type HistoryItem, withCavemanMCP } from 'caveman-ts/mcp';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';
import { z } from 'zod';
import { demo, question, readLogs, scope } from './support/demo.ts';

const server = new McpServer({ name: 'services', version: '1.0.0' });
server.registerTool('logs', { inputSchema: { service: z.string() } }, ({ service }) => ({
  content: [{ type: 'text', text: readLogs(service) }],
}));
const [clientTransport, serverTransport] = InMemoryTransport.createLinkedPair();
await server.connect(serverTransport);

const runtime = createMiddlewareRuntime({ onReport: (report) => console.log(report.status, report.reason) });
const client = withCavemanMCP(new Client({ name: 'host', version: '1.0.0' }), { runtime, scope });
await client.connect(clientTransport);
const { tools } = await client.listTools();

// The host keeps the original history and sends the model the compressed copy from `viewHistory`. The request format is
// up to the host.
const history: HistoryItem[] = [{ role: 'user', text: question }];
for (;;) {
  const body = JSON.stringify({ tools, history: await client.viewHistory(history, tools) });
  const { content } = await (await fetch(`${demo.baseURL}/messages`, { method: 'POST', body })).json();
  const [{ text, id, name, input }] = content;
  if (text) {
    console.log(text);
    break;
  }
  const result = await client.callTool({ name, arguments: input });
  history.push({ role: 'assistant', text: '' }, { id, name, arguments: input, result });
}
await Promise.all([client.close(), runtime.close()]);
