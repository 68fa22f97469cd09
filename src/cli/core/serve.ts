import type { Command } from 'commander';
import { loadSettings } from '../../config/settings.ts';
import { readPrincipalStats } from '../../reports/stats/read-stats.ts';
import { serveProxy } from '../../server/operations/serve-proxy.ts';

export default (command: Command) =>
  command.action(async () => serveProxy(await loadSettings(), { readPrincipalStats }));
