import type { Command } from 'commander';
import { setPaused } from '../../memory/pause.ts';
import { runWithMemory } from '../../memory/run-with-memory.ts';
import { addProjectOption, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

/** Creates the `on` or `off` command, according to `state`. */
export const createToggleCommand = (state: 'on' | 'off') => (command: Command) =>
  addProjectOption(command)
    .option('--session <id>', 'one session, or "current"; outside an agent the default is the whole project')
    .action(async (options: CommonOptions & { session?: string }) => {
      const target = await resolveMemoryTarget(options);
      const session = await runWithMemory(target, (memory) => setPaused(memory, state === 'off', options.session));
      console.log(`Memory is ${state} for ${session ? `session ${session}` : target.project}.`);
    });
