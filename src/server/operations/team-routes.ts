// Routes that a remote agent needs in addition to the provider routes: login verification, originals and usage.

import { type Principal, SINGLE_OPERATOR } from '../../auth/identity.ts';
import { createUnauthorizedError } from '../../auth/tokens.ts';
import { listProtectRules } from '../../config/protect-settings.ts';
import { HttpError } from '../../http/http-error.ts';
import { sendJson } from '../../http/send-json.ts';
import { readOriginal } from '../../store/originals.ts';
import { getPrincipalOwner } from '../../store/principals.ts';
import { ORIGINALS_PATH, STATS_PATH, WHOAMI_PATH, type WhoamiResponse } from '../../team-client/protocol.ts';
import { createMutex } from '../../util/mutex.ts';
import { VERSION } from '../../util/version.ts';
import { emitStoreWarning } from '../emit-store-warning.ts';
import type { HttpContext, Route, Services } from '../route.ts';
import { assertMethod } from './assert-method.ts';

const CCR_HANDLE = /^ccr_[0-9a-z]{8,64}$/;

/** Creates a route that requires a principal and emits one audit event per request. */
function createAuditedRoute(
  { identity, events }: Services,
  name: string,
  buildResponse: (httpContext: HttpContext, principal: Principal) => object | Promise<object>,
): Pick<Route, 'name' | 'handleRequest'> {
  return {
    name,
    async handleRequest(httpContext) {
      const auditEntry = { route: name, principal: undefined as string | undefined };
      try {
        const principal = await identity.authenticate(httpContext.request);
        auditEntry.principal = principal?.name;
        if (!principal)
          throw createUnauthorizedError('The token is missing or no longer valid. Run `caveman login` again.');
        assertMethod(httpContext.request, 'GET');
        sendJson(httpContext.response, 200, await buildResponse(httpContext, principal));
        events.emit('audit', { ...auditEntry, status: 200 });
      } catch (error) {
        const { status, code } = error instanceof HttpError ? error : { status: 500, code: 'internal_error' };
        events.emit('audit', { ...auditEntry, status, code });
        throw error;
      }
    },
  };
}

export function createTeamRoutes(services: Services): Route[] {
  const { settings, store } = services;
  /**
   * Without a shared token, every local user authenticates as the operator, but must not read the operator's originals.
   */
  const canUseProviders = (principal: Principal) =>
    principal === SINGLE_OPERATOR ? Boolean(settings.authToken) : principal.canUseProviders;

  function assertProviderAccess(principal: Principal): void {
    if (canUseProviders(principal)) return;
    throw new HttpError(
      403,
      'forbidden',
      'This route requires CAVEMAN_AUTH_TOKEN or a principal with `providers: true`.',
    );
  }

  const protect = listProtectRules(settings);
  const getWhoami = (_httpContext: HttpContext, principal: Principal): WhoamiResponse => ({
    principal: principal.name,
    providers: canUseProviders(principal),
    mode: settings.mode,
    version: VERSION,
    ...(protect.length > 0 && { protect }),
  });

  function rejectStoreFailure(error: unknown, code: string): never {
    emitStoreWarning(services, error);
    throw new HttpError(503, code, "The proxy's store is unavailable. Retry shortly.", { 'retry-after': '1' });
  }

  async function getOriginal({ path }: HttpContext, principal: Principal) {
    assertProviderAccess(principal);
    const owner = getPrincipalOwner(principal.name);
    const handle = path.slice(ORIGINALS_PATH.length);
    const text = await (CCR_HANDLE.test(handle) ? readOriginal(store, owner, handle) : undefined)?.catch((error) =>
      rejectStoreFailure(error, 'recovery_unavailable'),
    );
    if (text === undefined) throw new HttpError(404, 'unknown_handle', 'No original is stored under this handle.');
    return { handle, text };
  }

  // A report reads every request of its period, so only one is computed at a time.
  const statsMutex = createMutex();
  async function getStats({ query }: HttpContext, principal: Principal) {
    assertProviderAccess(principal);
    const { readPrincipalStats } = services;
    if (!readPrincipalStats) throw new HttpError(404, 'not_found', 'No such route.');
    const since = new URLSearchParams(query).get('since') ?? '0';
    if (!/^\d{1,15}$/.test(since))
      throw new HttpError(400, 'invalid_request', '`since` must be in epoch milliseconds.');
    services.quotaEnforcer.countRequest(principal);
    return statsMutex
      .runExclusive(() => readPrincipalStats(store, settings, Number(since), principal.name))
      .catch((error) => rejectStoreFailure(error, 'stats_unavailable'));
  }

  return [
    { ...createAuditedRoute(services, 'stats', getStats), matchesPath: (path) => path === STATS_PATH },
    { ...createAuditedRoute(services, 'whoami', getWhoami), matchesPath: (path) => path === WHOAMI_PATH },
    {
      ...createAuditedRoute(services, 'originals', getOriginal),
      matchesPath: (path) => path.startsWith(ORIGINALS_PATH),
    },
  ];
}
