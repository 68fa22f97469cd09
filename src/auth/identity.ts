// Authenticates requests to the listener. OIDC and TLS support are loaded only when configured.
import type { EventEmitter } from 'node:events';
import type { IncomingMessage, Server } from 'node:http';
import type { Settings } from '../config/settings.ts';
import { http } from '../http/node-http.ts';
import { getHeader } from '../http/request-headers.ts';
import { createPrincipal, type Principal, SINGLE_OPERATOR } from './principal.ts';
import { ANONYMOUS_ACCESS, createProviderAuthorizer, type ProviderAccess } from './provider-authorizer.ts';
import { EMPTY_TOKEN_MAP, parseTokenMap } from './token-map.ts';
import { createTokenMatcher, GENERATED_TOKEN, getBearerToken, hashToken, TOKEN_HEADER } from './tokens.ts';
import { watchFiles } from './watch-files.ts';

export { type Principal, SINGLE_OPERATOR };

/** The `warning` event kind emitted when a token map or TLS file fails to reload. */
export const RELOAD_FAILURE_KIND = 'identity_reload';

export interface Identity extends Disposable {
  /** Whether any inbound credential is configured. If false, the listener must bind to loopback. */
  hasCredential: boolean;
  /** `resolver` if a token map, OIDC or client certificates are configured. */
  trustMode: 'single_operator' | 'resolver';
  scheme: 'http' | 'https';
  createServer(): Server;
  /** Authorizes `request` for the provider routes, or rejects with an `HttpError`. Removes its tokens for this proxy. */
  authorizeProviderRequest(request: IncomingMessage): Promise<ProviderAccess>;
  /**
   * Returns the principal of `request`, or undefined if it has no valid credential. Throws if verification is
   * unavailable.
   */
  authenticate(request: IncomingMessage): Promise<Principal | undefined>;
}

export async function createIdentity(
  settings: Settings,
  events: Pick<EventEmitter<{ warning: [kind: string, message: string] }>, 'emit'>,
): Promise<Identity> {
  const { authToken, tokenMapFile, tlsClientCaFile } = settings;
  const createWarningEmitter = (kind: string) => (message: string) => void events.emit('warning', kind, message);
  using cleanup = new DisposableStack();

  const parseTokenMapFile = ([source = '']: string[]) => parseTokenMap(source, String(tokenMapFile));
  const tokenMap = tokenMapFile
    ? cleanup.use(await watchFiles([tokenMapFile], parseTokenMapFile, createWarningEmitter(RELOAD_FAILURE_KIND)))
    : { current: EMPTY_TOKEN_MAP };
  const oidc =
    settings.oidcIssuer || settings.oidcAudience || settings.oidcJwksUrl
      ? cleanup.use((await import('./oidc.ts')).createOidcVerifier(settings, createWarningEmitter('oidc')))
      : undefined;
  const tls =
    settings.tlsCertFile || settings.tlsKeyFile || tlsClientCaFile
      ? cleanup.use(
          await (await import('./tls-listener.ts')).createTlsListener(
            settings,
            createWarningEmitter(RELOAD_FAILURE_KIND),
          ),
        )
      : undefined;

  const hasResolver = Boolean(tokenMapFile || oidc || tlsClientCaFile);
  const hasCredential = hasResolver || Boolean(authToken);
  const isSharedToken = authToken ? createTokenMatcher(authToken) : () => false;
  const createNamedPrincipal = (name: string, claimedNamespaces?: string[]) =>
    createPrincipal(name, tokenMap.current.grants.get(name), claimedNamespaces);

  async function authenticateToken(token: string): Promise<Principal | undefined> {
    if (isSharedToken(token)) return SINGLE_OPERATOR;
    // Lookup timing can leak only the hash, from which the token cannot be recovered.
    const mappedPrincipal = tokenMap.current.principalsByTokenHash.get(hashToken(token));
    if (mappedPrincipal) return mappedPrincipal;
    const subject = await oidc?.verifyToken(token);
    return subject && createNamedPrincipal(subject.name, subject.namespaces);
  }

  function authenticateCertificate(request: IncomingMessage): Principal | undefined {
    const name = tls?.getClientPrincipalName(request);
    return name ? createNamedPrincipal(name) : undefined;
  }

  const isProxyToken = (token: string) =>
    GENERATED_TOKEN.test(token) ||
    isSharedToken(token) ||
    tokenMap.current.principalsByTokenHash.has(hashToken(token)) ||
    oidc?.matchesToken(token) === true;

  const resources = cleanup.move();
  return {
    hasCredential,
    trustMode: hasResolver ? 'resolver' : 'single_operator',
    scheme: tls ? 'https' : 'http',
    createServer: () => tls?.server ?? http.createServer(),
    authorizeProviderRequest: hasCredential
      ? createProviderAuthorizer(settings, { isProxyToken, authenticateToken, authenticateCertificate })
      : async () => ANONYMOUS_ACCESS,
    async authenticate(request) {
      if (!hasCredential) return SINGLE_OPERATOR;
      const token = getBearerToken(request) ?? getHeader(request, TOKEN_HEADER);
      return token === undefined ? authenticateCertificate(request) : authenticateToken(token);
    },
    [Symbol.dispose]: () => resources.dispose(),
  };
}
