import type { Command } from 'commander';
import type { AgentName } from '../../agents/registry.ts';
import { addAgentOptions, type IntegrationOptions, updateIntegrations } from './update-integrations.ts';

export default (command: Command) =>
  addAgentOptions(command, 'all').action((agentNames: AgentName[], options: IntegrationOptions) =>
    updateIntegrations(agentNames, options, true),
  );
