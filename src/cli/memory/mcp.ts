import type { Command } from 'commander';
import { serveMemory } from '../../memory/serve-memory.ts';
import { addProjectOption, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

export default (command: Command) =>
  addProjectOption(command).action(async (options: CommonOptions) => serveMemory(await resolveMemoryTarget(options)));
