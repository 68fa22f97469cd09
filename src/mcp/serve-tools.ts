import { McpServer, type ToolAnnotations } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { z } from 'zod';
import { VERSION } from '../util/version.ts';

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  annotations?: ToolAnnotations;
  meta?: Record<string, unknown>;
  /** Returns the result text. A thrown error is sent to the model as a tool error. */
  run(input: z.infer<Input>): string | Promise<string>;
}

export const defineTool = <Input extends z.ZodObject>(tool: Tool<Input>): Tool<Input> => tool;

type ToolCallWrapper = (tool: string, run: () => string | Promise<string>) => string | Promise<string>;

/** Serves the tools over stdio until the client closes it. */
export function serveTools(
  name: string,
  tools: readonly Tool[],
  wrapToolCall: ToolCallWrapper = (_, run) => run(),
): void {
  serveStdio(() => {
    const server = new McpServer({ name, version: VERSION });
    for (const { name, description, input, annotations, meta, run } of tools) {
      server.registerTool(name, { description, inputSchema: input, annotations, _meta: meta }, async (args) => ({
        content: [{ type: 'text', text: await wrapToolCall(name, () => run(args)) }],
        // Without this, Gemini CLI parses the text as JSON, and fails the call if that gives an array.
        ...(server.server.getClientVersion()?.name.startsWith('gemini-cli') && { structuredContent: {} }),
      }));
    }
    return server;
  });
}
