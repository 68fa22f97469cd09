import type { Command } from 'commander';
import { superviseFromSession } from '../../always-on/watch-daemon.ts';
import { getCavemanHome } from '../../config/caveman-home.ts';
import { loadSettings } from '../../config/settings.ts';
import { createRetrieveTool } from '../../mcp/retrieve-tool.ts';
import { serveTools } from '../../mcp/serve-tools.ts';
import { openStore } from '../../store/open-store.ts';
import { withToolTelemetry } from '../../telemetry/telemetry.ts';

export default (command: Command) =>
  command
    .option('--only-retrieve', 'serve only caveman_retrieve: every tool costs tokens on every turn')
    .option('--home <directory>', 'overrides CAVEMAN_HOME, for agents that do not forward environment variables')
    .action(async ({ onlyRetrieve, home }: { onlyRetrieve?: boolean; home?: string }) => {
      const env = { ...process.env, CAVEMAN_HOME: home ?? process.env.CAVEMAN_HOME };
      await superviseFromSession(getCavemanHome(env));
      const settings = await loadSettings(env);
      const store = await openStore(settings);
      const additionalTools = onlyRetrieve
        ? []
        : (await import('../../mcp/utility-tools.ts')).createUtilityTools(store, settings);
      serveTools('caveman', [createRetrieveTool(store, settings), ...additionalTools], withToolTelemetry);
    });
