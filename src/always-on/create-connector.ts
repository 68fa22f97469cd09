import { randomBytes } from 'node:crypto';
import type { LaunchContext } from '../agents/launcher.ts';
import type { Settings } from '../config/settings.ts';
import { resolveUserBaseUrl } from '../launcher/resolve-user-base-url.ts';
import { readAlwaysOnRun } from '../server/always-on-url.ts';
import { deriveHomeKey } from '../server/derive-home-key.ts';
import { createRunPath, type Run } from '../server/run-token.ts';

/**
 * Creates the `connect` function that gives `agent` its permanent base URLs at `origin`. A URL that is still right is
 * returned unchanged. If `dryRun` is true, no secret file is created.
 */
export const createConnector =
  (settings: Settings, agent: string, origin: string, dryRun: boolean): LaunchContext['connect'] =>
  async (name, options) => {
    const { userBaseUrl: configuredUrl, isFromShell, versionPath = '', chatgptAccountUrl } = options;
    const currentRun = readAlwaysOnRun(configuredUrl, settings.home);
    const baseUrl = await resolveUserBaseUrl(name, options, settings);
    const upstreamNames = name === 'openai' ? [name, 'chatgpt'] : [name];
    const run: Run = {
      id: '',
      agent,
      // A default URL is omitted, so that it follows the proxy's settings.
      upstreams: baseUrl ? Object.fromEntries(upstreamNames.map((upstreamName) => [upstreamName, baseUrl])) : {},
      chatgptAccountUrl,
      alwaysOn: currentRun?.alwaysOn ?? { overridesShell: baseUrl !== undefined && !isFromShell },
    };
    if (configuredUrl?.startsWith(`${origin}/`) && JSON.stringify(run) === JSON.stringify(currentRun))
      return { url: configuredUrl };
    const runPath = createRunPath(run, dryRun ? randomBytes(32) : deriveHomeKey(settings.home, 'run'));
    return { url: `${origin}${runPath}/${name}${baseUrl ? '' : versionPath}` };
  };
