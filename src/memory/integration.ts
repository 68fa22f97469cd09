// The hooks, MCP server and slash commands that `caveman init` installs into an agent.
import type { Integration } from '../agents/install/integration.ts';
import { formatShellCommand } from '../agents/install/node-command.ts';
import { getDistPath } from '../util/package-paths.ts';
import { createSlashCommandPrompt } from './slash-command.ts';

const EVENTS = ['session-start', 'user-prompt-submit', 'post-tool-use', 'post-tool-failure', 'stop'] as const;
const COMMAND_NAMES = ['cavemem', 'memory'];

export const memoryIntegration: Integration = {
  name: 'cavemem',
  getComponents(agent, { reservedCommandNames = [] }) {
    const script = getDistPath('cavemem.js');
    return {
      hooks: EVENTS.map((event) => {
        return {
          event,
          args: [script, 'hook', 'run', event === 'post-tool-failure' ? 'post-tool-use' : event, '--agent', agent],
        };
      }),
      server: { args: [script, 'mcp'], tools: ['search', 'timeline', 'get_observations', 'list_sessions'] },
      commands: COMMAND_NAMES.filter((name) => !reservedCommandNames.includes(name)).map((name) => ({
        name,
        description: "Search or manage this project's memory: search, save, show, forget, export, on, off and more",
        prompt: createSlashCommandPrompt(formatShellCommand([script])),
      })),
    };
  },
};
