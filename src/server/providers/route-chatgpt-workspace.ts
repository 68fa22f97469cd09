// A ChatGPT workspace can require a regional origin and a routing header. Codex applies both only when it connects to
// ChatGPT itself, so behind the proxy they are discovered and applied here. Without an answer, nothing is sent.
import { hash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { LRUCache } from 'lru-cache';
import { getArrayAt, getStringAt } from '../../config/editors/values.ts';
import { providerSettings } from '../../config/provider-settings.ts';
import { HttpError } from '../../http/http-error.ts';
import type { OutboundClient, OutboundRequest } from '../../http/outbound-client.ts';
import { parseRecord } from '../../util/parse-record.ts';
import type { RequestContext, Services } from '../route.ts';
import type { UpstreamTarget } from './find-target.ts';

const ROUTING_HEADER = 'x-openai-account-routing-override';
const UNCONSTRAINED = 'NO_CONSTRAINT';
const DISCOVERY_HEADER = /^(?:authorization|chatgpt-account-id|originator|user-agent|x-openai-fedramp)$/;
const DISCOVERY_TIMEOUT_MS = 15_000;
const DEFAULT_CODEX_URL = String(providerSettings.chatgptBaseUrl.default);
const DEFAULT_ACCOUNT_URL = DEFAULT_CODEX_URL.replace(/\/codex$/, '');

interface WorkspaceRouting {
  origin: string;
  routingOverride: string;
}

async function discoverRouting(outbound: OutboundClient, request: OutboundRequest): Promise<WorkspaceRouting> {
  const response = await outbound.send({ ...request, signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
  const account = getArrayAt(parseRecord(await text(response)), 'accounts').find(
    (candidate) => getStringAt(candidate, 'id') === request.headers['chatgpt-account-id'],
  );
  const backendOrigin = getStringAt(account, 'workspace_backend_origin') ?? '';
  const backendUrl = backendOrigin === UNCONSTRAINED ? request.url : URL.parse(backendOrigin);
  const routingOverride = getStringAt(account, 'account_routing_override');
  if (backendUrl?.protocol === 'https:' && routingOverride) return { origin: backendUrl.origin, routingOverride };
  // A 401 makes Codex refresh its token.
  throw new HttpError(
    response.statusCode === 401 ? 401 : 502,
    'workspace_routing_unknown',
    `${request.url.host} did not name the region of your ChatGPT workspace (HTTP ${response.statusCode}), so the request was not sent. Retry, or run \`codex login\`.`,
  );
}

/** Keyed by a hash that covers the token, so a new login or token is discovered again, as in Codex. */
const routingCache = new LRUCache<string, WorkspaceRouting, () => Promise<WorkspaceRouting>>({
  max: 1000,
  fetchMethod: (_key, _staleValue, { context: discover }) => discover(),
});

/** Modifies `outboundRequest` if plain Codex would have routed it. A gateway of the user's does its own routing. */
export async function routeChatgptWorkspace(
  { outbound }: Services,
  { run }: RequestContext,
  { name, endpoint }: UpstreamTarget,
  outboundRequest: OutboundRequest,
): Promise<void> {
  const { url, headers } = outboundRequest;
  if (name !== 'chatgpt' || !endpoint || !headers['chatgpt-account-id']) return;
  const accountUrl = new URL((run?.chatgptAccountUrl ?? DEFAULT_ACCOUNT_URL).replace(/\/*$/, '/'));
  if (!url.href.startsWith(`${DEFAULT_CODEX_URL}/`) && url.origin !== accountUrl.origin) return;

  const checkPath = accountUrl.pathname.includes('/backend-api') ? 'wham/accounts/check' : 'api/codex/accounts/check';
  const discoveryRequest = {
    url: new URL(checkPath, accountUrl),
    method: 'GET',
    headers: Object.fromEntries(Object.entries(headers).filter(([header]) => DISCOVERY_HEADER.test(header))),
    trustedOrigin: run && accountUrl.origin,
  };
  const cacheKey = hash('sha256', `${accountUrl} ${headers['chatgpt-account-id']} ${headers.authorization}`);
  const { origin, routingOverride } = await routingCache.forceFetch(cacheKey, {
    context: () => discoverRouting(outbound, discoveryRequest),
  });
  outboundRequest.url = new URL(origin + url.pathname + url.search);
  outboundRequest.trustedOrigin = run && origin;
  outboundRequest.refusesRedirects = true;
  if (routingOverride === UNCONSTRAINED) delete headers[ROUTING_HEADER];
  else headers[ROUTING_HEADER] = routingOverride;
}
