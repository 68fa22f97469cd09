// Requests from a user's machine to the team proxy. Each error message names the cause and the fix.
import { setTimeout as sleep } from 'node:timers/promises';
import { TOKEN_HEADER } from '../auth/tokens.ts';
import type { Settings } from '../config/settings.ts';
import { isRecord } from '../util/is-record.ts';
import { UserError } from '../util/user-error.ts';
import { ORIGINALS_PATH, STATS_PATH, WHOAMI_PATH, type WhoamiResponse } from './protocol.ts';
import { getFailureCause, type JsonResponse, sendRequest } from './send-request.ts';
import type { TeamProxy } from './team-proxy.ts';

const TIMEOUT_MS = 20_000;
/** A retry may reach a different replica. */
const RETRY_DELAYS_MS = [100, 400];
const CERTIFICATE_ERROR_PATTERN = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

async function getWithRetry(
  { url, token, certificates }: TeamProxy,
  settings: Settings,
  path: string,
): Promise<JsonResponse> {
  const request = { url: new URL(url + path), method: 'GET', headers: { [TOKEN_HEADER]: token } };
  const deadline = performance.now() + TIMEOUT_MS;
  for (let attempt = 0; ; attempt++) {
    const response = await sendRequest(settings, request, TIMEOUT_MS, certificates).catch(getFailureCause);
    if (typeof response !== 'string' && response.status < 500) {
      if (response.status !== 401) return response;
      throw new UserError(`${url} rejected the token (HTTP 401). Get a valid token and run \`caveman login ${url}\`.`);
    }
    const cause = typeof response === 'string' ? response : `HTTP ${response.status}`;
    if (CERTIFICATE_ERROR_PATTERN.test(cause)) {
      throw new UserError(
        `The certificate of ${url} is not trusted (${cause}). Set CAVEMAN_CA_BUNDLE to the PEM file of its certificate authority.`,
      );
    }
    const retryDelayMs = RETRY_DELAYS_MS[attempt];
    if (retryDelayMs === undefined || performance.now() > deadline) {
      throw new UserError(`The team proxy at ${url} is unavailable (${cause}). Check the network and retry.`);
    }
    await sleep(retryDelayMs);
  }
}

/** Throws unless `teamProxy.url` is reachable and `teamProxy.token` is authorized for its provider routes. */
export async function verifyTeamProxy(teamProxy: TeamProxy, settings: Settings): Promise<WhoamiResponse> {
  const { status, body } = await getWithRetry(teamProxy, settings, WHOAMI_PATH);
  if (status !== 200 || typeof body.principal !== 'string') {
    throw new UserError(`${teamProxy.url} is not a caveman team proxy (HTTP ${status}). Check the URL.`);
  }
  if (body.providers !== true) {
    throw new UserError(
      `The token is not authorized for the provider routes of ${teamProxy.url}. Ask its operator for CAVEMAN_AUTH_TOKEN, or for a token map entry with \`providers: true\`.`,
    );
  }
  return {
    principal: body.principal,
    providers: true,
    mode: String(body.mode),
    version: String(body.version),
    ...(Array.isArray(body.protect) && { protect: body.protect.map(String) }),
  };
}

/** Resolves to undefined only if the proxy responds with `unknown_handle`. Any other failure throws. */
export async function fetchTeamOriginal(
  teamProxy: TeamProxy,
  settings: Settings,
  handle: string,
): Promise<string | undefined> {
  const { status, body } = await getWithRetry(teamProxy, settings, ORIGINALS_PATH + handle);
  if (status === 200 && typeof body.text === 'string') return body.text;
  if (status === 404 && isRecord(body.error) && body.error.code === 'unknown_handle') return undefined;
  throw new UserError(
    `${teamProxy.url} returned HTTP ${status} instead of the original. Check the login with \`caveman whoami\`.`,
  );
}

export async function fetchTeamStats<Stats>(teamProxy: TeamProxy, settings: Settings, sinceMs: number): Promise<Stats> {
  const { status, body } = await getWithRetry(
    teamProxy,
    settings,
    `${STATS_PATH}?since=${Math.max(0, Math.floor(sinceMs))}`,
  );
  if (status === 200 && isRecord(body.totals)) return body as Stats;
  throw new UserError(
    `${teamProxy.url} returned HTTP ${status} instead of your usage. Check its version and your login with \`caveman whoami\`, or add --local.`,
  );
}
