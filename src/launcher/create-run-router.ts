// Routes each of a run's base URLs, in order of precedence: to the user's custom upstream through a local proxy, to the
// team proxy, or to the provider through a local proxy. An API key is never sent to a host that the user did not
// configure for it.

import type { LaunchContext, Upstream } from '../agents/launcher.ts';
import { findUnenforcedRules } from '../config/protect-settings.ts';
import type { Environment } from '../config/resolve-settings.ts';
import type { Settings } from '../config/settings.ts';
import { getConfiguredBaseUrl } from '../server/providers/providers.ts';
import type { Run } from '../server/run-token.ts';
import { findTeamProxy, type TeamProxy } from '../team-client/team-proxy.ts';
import { verifyTeamProxy } from '../team-client/team-proxy-api.ts';
import { UserError } from '../util/user-error.ts';
import { createTeamTrustEnv } from './network-settings.ts';
import { openListener, type ProxyObserver, type RunListener } from './open-listener.ts';
import { resolveUserBaseUrl } from './resolve-user-base-url.ts';

/**
 * These cannot use a shared proxy: their hosts depend on the request, and Bedrock requests are signed with this shell's
 * credentials.
 */
const CLOUD_UPSTREAMS: Upstream[] = ['bedrock', 'vertex'];

export interface RunRouter extends AsyncDisposable {
  connect: LaunchContext['connect'];
  getUsedTeamProxyUrl(): string | undefined;
  /** Returns the `trustEnv` of the endpoints so far. */
  getTrustEnv(): Environment;
}

export interface RunRouterOptions {
  /** If set, every request goes through a proxy dedicated to this run. */
  observe?: ProxyObserver;
  /** True if the user set the run's mode explicitly. */
  hasModeOverride: boolean;
  createTempDirectory: LaunchContext['createTempDirectory'];
}

/** Default URLs are included in the run token too, because a reused proxy may be configured with different ones. */
function resolveUpstreamUrls(name: Upstream, userBaseUrl: string | undefined, settings: Settings): Run['upstreams'] {
  const names = name === 'openai' ? [name, 'chatgpt'] : [name];
  const resolveBaseUrl = (upstreamName: string) =>
    userBaseUrl ?? (CLOUD_UPSTREAMS.includes(name) ? undefined : getConfiguredBaseUrl(upstreamName, settings));
  return Object.fromEntries(
    names.map((upstreamName) => [upstreamName, resolveBaseUrl(upstreamName)]).filter(([, url]) => url),
  );
}

export function createRunRouter(settings: Settings, run: Omit<Run, 'upstreams'>, options: RunRouterOptions): RunRouter {
  const { observe, hasModeOverride, createTempDirectory } = options;
  let listener: RunListener | undefined;
  let teamProxyPromise: Promise<TeamProxy | undefined> | undefined;
  let usedTeamProxy: TeamProxy | undefined;
  let trustEnv: Environment = {};

  async function selectTeamProxy(teamProxy: TeamProxy): Promise<void> {
    if (hasModeOverride) {
      throw new UserError(
        `${teamProxy.url} sets the mode for its users. Omit --off and --pixel, or run \`caveman logout\`.`,
      );
    }
    if (usedTeamProxy) return;
    const unenforcedRules = findUnenforcedRules(settings, (await verifyTeamProxy(teamProxy, settings)).protect);
    if (unenforcedRules.length > 0) {
      throw new UserError(
        `${teamProxy.url} would store results that your settings protect (${unenforcedRules.join('; ')}). Ask its operator to add these rules, or run \`caveman logout\`.`,
      );
    }
    trustEnv = createTeamTrustEnv(teamProxy, settings, createTempDirectory);
    usedTeamProxy = teamProxy;
  }

  return {
    async connect(name, connectOptions) {
      const { versionPath = '', requiresLocalProxy, chatgptAccountUrl } = connectOptions;
      teamProxyPromise ??= findTeamProxy(settings.env);
      const teamProxy = requiresLocalProxy || observe ? undefined : await teamProxyPromise;
      const configuredUrl = await resolveUserBaseUrl(name, connectOptions, settings);
      const userBaseUrl = teamProxy && `${configuredUrl}/`.startsWith(`${teamProxy.url}/`) ? undefined : configuredUrl;
      if (teamProxy && !userBaseUrl) {
        await selectTeamProxy(teamProxy);
        return { url: `${teamProxy.url}/${name}${versionPath}`, token: teamProxy.token, trustEnv };
      }
      listener ??= await openListener(settings, !observe && !CLOUD_UPSTREAMS.includes(name), observe);
      const upstreams = resolveUpstreamUrls(name, userBaseUrl, settings);
      // `userBaseUrl` already ends with the version path that the program expects.
      const url = `${listener.runUrl({ ...run, upstreams, chatgptAccountUrl })}/${name}${userBaseUrl ? '' : versionPath}`;
      return { url };
    },
    getTrustEnv: () => trustEnv,
    getUsedTeamProxyUrl: () => usedTeamProxy?.url,
    [Symbol.asyncDispose]: async () => listener?.[Symbol.asyncDispose](),
  };
}
