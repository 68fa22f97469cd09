import type { Command } from 'commander';
import { AGENT_NAMES } from '../../agents/registry.ts';
import { loadSettings } from '../../config/settings.ts';
import { readPrincipalStats } from '../../reports/stats/read-stats.ts';
import { trackSessionSavings } from '../../reports/track-session-savings.ts';
import { serveProxy } from '../../server/operations/serve-proxy.ts';

const formatInstructions = (url: string, mode: string) => `caveman is listening on ${url} in ${mode} mode.

Run an agent through it:
  caveman claude            or ${AGENT_NAMES.filter((name) => name !== 'claude').join(', ')}
  caveman run -- COMMAND    any other program
In a clone that is not installed, write \`npx caveman\`.

Or point a client at it yourself:
  ANTHROPIC_BASE_URL=${url}
  OPENAI_BASE_URL=${url}/v1
and give it \`caveman mcp --only-retrieve\` as an MCP server. Without that tool, compression is lossless only.`;

export default (command: Command) =>
  command
    .option('--listen <host:port>', 'the address to listen on; overrides CAVEMAN_LISTEN')
    .option('--mode <mode>', 'compress, record or pixel; overrides CAVEMAN_MODE')
    .action(async ({ listen, mode }: { listen?: string; mode?: string }) => {
      const { env } = process;
      const settings = await loadSettings({
        ...env,
        CAVEMAN_LISTEN: listen ?? env.CAVEMAN_LISTEN,
        CAVEMAN_MODE: mode ?? env.CAVEMAN_MODE,
      });
      await serveProxy(settings, { readPrincipalStats }, ({ url, services }) => {
        if (!services.identity.hasCredential) trackSessionSavings(services);
        console.log(formatInstructions(url, settings.mode));
      });
    });
