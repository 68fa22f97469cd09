import type { JsonObject } from '../../util/is-record.ts';

/** Unless a server is `required`, Codex sends the first requests without its tools. */
export const REQUIRED_SERVER_FIELDS = { required: true, startup_timeout_sec: 60 };

/** Creates an `mcp_servers` entry whose `tools` are not deferred and need no approval. */
export const createMcpServerTable = (command: string, args: string[], tools: string[]): JsonObject => ({
  command,
  args,
  omit_tools_from: ['deferred', 'code_mode'],
  tools: Object.fromEntries(tools.map((tool) => [tool, { approval_mode: 'approve' }])),
});
