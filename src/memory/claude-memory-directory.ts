import { join } from 'node:path';
import { getClaudeConfigDirectory } from '../agents/claude/paths.ts';
import type { MemorySettings } from './load-memory-settings.ts';

/**
 * Returns the directory of Claude Code's own notes on `project`. Like cavemem's database, it is keyed by the main
 * checkout.
 */
export const getClaudeMemoryDirectory = (project: string, { env }: MemorySettings): string =>
  join(getClaudeConfigDirectory(env), 'projects', project.replaceAll(/[^a-zA-Z0-9]/g, '-'), 'memory');
