import Anthropic from '@anthropic-ai/sdk';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { withCavemanMCP } from 'caveman-ts/mcp';
import { z } from 'zod';
import { API_KEY, createHistoryCalls, deepFreeze, MODEL, PNG_BASE64, TOOL_DESCRIPTION } from './shared.ts';

const toAnthropicBlock = ({ type, text, data, mimeType }) =>
  type === 'text' ? { type, text } : { type, source: { type: 'base64', media_type: mimeType, data } };

const toAnthropicMessages = ({ role, text, id, name, arguments: input, result }) =>
  role
    ? [{ role, content: text }]
    : [
        { role: 'assistant', content: [{ type: 'tool_use', id, name, input }] },
        {
          role: 'user',
          content: [
            {
              type: 'tool_result',
              tool_use_id: id,
              is_error: result.isError,
              content: result.content.map(toAnthropicBlock),
            },
          ],
        },
      ];

/** MCP defines no tool loop, so this implements the host's. */
export async function runJob({ caveman, url, stream, historyTexts, readLogs, name: toolName }) {
  const server = new McpServer({ name: 'services', version: '1.0.0' });
  server.registerTool(
    toolName,
    { description: TOOL_DESCRIPTION, inputSchema: { service: z.string() } },
    async (input) => ({
      content: [{ type: 'text', text: await readLogs(input) }],
    }),
  );
  const client = withCavemanMCP(new Client({ name: 'host', version: '1.0.0' }), caveman);
  const [clientTransport, serverTransport] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(serverTransport), client.connect(clientTransport)]);

  const { messages } = new Anthropic({ baseURL: url, apiKey: API_KEY });
  const { tools } = await client.listTools();
  const history = [
    { role: 'user', text: historyTexts.user },
    { role: 'assistant', text: historyTexts.reasoning },
    ...createHistoryCalls(historyTexts).map(({ id, name, input, text, isError }) => ({
      id,
      name,
      arguments: input,
      result: {
        isError,
        content: [
          { type: 'text', text },
          { type: 'image', data: PNG_BASE64, mimeType: 'image/png' },
        ],
      },
    })),
  ];
  for (;;) {
    const request = {
      model: MODEL,
      max_tokens: 1000,
      system: historyTexts.system,
      tools: tools.map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema })),
      messages: (await client.viewHistory(deepFreeze([...history]), tools)).flatMap(toAnthropicMessages),
    };
    const { content } = await (stream ? messages.stream(request).finalMessage() : messages.create(request));
    const [{ type, text, id, name, input }] = content;
    if (type === 'text') return client.close().then(() => ({ answer: text, stored: history }));
    history.push({ id, name, arguments: input, result: await client.callTool({ name, arguments: input }) });
  }
}
