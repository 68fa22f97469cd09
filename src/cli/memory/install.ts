import type { Command } from 'commander';
import type { AgentName } from '../../agents/registry.ts';
import { findProjectRoot } from '../../memory/find-project.ts';
import { loadMemorySettings } from '../../memory/load-memory-settings.ts';
import { findModelDirectory } from '../../memory/vectors/model-files.ts';
import { askConfirmation } from '../confirm.ts';
import { runBackfill } from './backfill.ts';
import { runReindex } from './reindex.ts';
import { addAgentOptions, type IntegrationOptions, updateIntegrations } from './update-integrations.ts';

export default (command: Command) =>
  addAgentOptions(command, 'every agent detected on this machine').action(
    async (agentNames: AgentName[], options: IntegrationOptions) => {
      const settings = await loadMemorySettings();
      await updateIntegrations(agentNames, options, false);
      if (options.dryRun || options.json) return;
      console.log("Memory starts with each agent's next session.");
      if (settings.provider === 'cavemem') {
        const project = findProjectRoot(process.cwd(), settings.home);
        if (project && (await askConfirmation(`Load the past sessions in ${project} into memory?`)))
          await runBackfill({});
        else console.log("To load a project's past sessions, run this in it: cavemem backfill");
      }
      if (findModelDirectory(settings)) return;
      if (await askConfirmation('Fetch the embedding model (23 MB), to enable semantic search?')) await runReindex({});
      else console.log('Search is lexical until you run: cavemem reindex');
    },
  );
