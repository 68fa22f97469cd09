import type { Command } from 'commander';
import { AGENT_NAMES, parseAgentName } from '../../agents/registry.ts';
import { addWrapOptions, runWrapCommand } from './wrap-command.ts';

export default (command: Command) =>
  addWrapOptions(command)
    .argument('<agent>', AGENT_NAMES.join(', '))
    .argument('[args...]', 'arguments for the agent')
    .action((agent: string, args: string[]) => {
      // `wrap claude --off` is equivalent to `claude --off`.
      const { operands, unknown } = command.parseOptions(args);
      return runWrapCommand(parseAgentName(agent, AGENT_NAMES), [...operands, ...unknown], command.opts());
    });
