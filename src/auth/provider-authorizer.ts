// Authorizes requests to the provider routes. A token for this proxy is never forwarded upstream, valid or not.
import type { IncomingMessage } from 'node:http';
import querystring from 'node:querystring';
import type { Settings } from '../config/settings.ts';
import { isLoopbackHost } from '../http/addresses.ts';
import { checkHost } from '../http/check-origin.ts';
import { HttpError } from '../http/http-error.ts';
import { type Principal, SINGLE_OPERATOR } from './principal.ts';
import { createUnauthorizedError, getHeaderCredential, PROVIDER_KEY_HEADERS, TOKEN_HEADER } from './tokens.ts';

/** A shorter token could occur in a header or a URL by chance, so it must match a whole value. */
const MIN_SUBSTRING_TOKEN_CHARS = 16;

export interface ProviderAccess {
  principal: Principal;
  /** Whether a credential was presented, which allows use of the server's provider credentials. */
  isAuthenticated: boolean;
  /** Resolves to the principal as it is configured now. Rejects with an `HttpError` if its access has ended. */
  reauthorize(): Promise<Principal>;
}

interface Authenticator {
  /** Returns true if `token` is meant for this proxy, or contains a generated token. It may be expired or revoked. */
  isProxyToken(token: string): boolean;
  authenticateToken(token: string): Promise<Principal | undefined>;
  authenticateCertificate(request: IncomingMessage): Principal | undefined;
}

export const ANONYMOUS_ACCESS: ProviderAccess = {
  principal: SINGLE_OPERATOR,
  isAuthenticated: false,
  reauthorize: async () => SINGLE_OPERATOR,
};

/** Removes the proxy's tokens from the headers of `request`, and returns them in order of precedence. */
function extractTokens(request: IncomingMessage, { isProxyToken }: Authenticator): Set<string> {
  const tokens = new Set<string>();
  for (const name of [TOKEN_HEADER, ...PROVIDER_KEY_HEADERS]) {
    const token = getHeaderCredential(request, name);
    if (!token || !(name === TOKEN_HEADER || tokens.has(token) || isProxyToken(token))) continue;
    tokens.add(token);
    delete request.headers[name];
  }
  return tokens;
}

/** Throws if the URL contains a token, and removes every header that still contains one. */
function removeStrayTokens(request: IncomingMessage, knownTokens: string[], { isProxyToken }: Authenticator): void {
  const longTokens = knownTokens.filter(({ length }) => length >= MIN_SUBSTRING_TOKEN_CHARS);
  const containsToken = (text: string) => longTokens.some((token) => text.includes(token)) || isProxyToken(text);
  const url = request.url ?? '';
  const queryValues = url.split(/[?&]/).map((parameter) => parameter.slice(parameter.indexOf('=') + 1));
  if ([url, ...queryValues].some((text) => containsToken(querystring.unescape(text))))
    throw new HttpError(400, 'token_in_url', `The URL contains a token. Send it only in the ${TOKEN_HEADER} header.`);
  // This follows the URL check, because HTTP/2 keeps the URL in a pseudo-header.
  for (const name of Object.keys(request.headers))
    if (containsToken(getHeaderCredential(request, name))) delete request.headers[name];
}

export function createProviderAuthorizer({ authToken, listen }: Settings, authenticator: Authenticator) {
  const allowsAnonymous = !authToken && isLoopbackHost(listen.host);

  async function authorizePrincipal(request: IncomingMessage, tokens: Set<string>): Promise<Principal> {
    const principals =
      tokens.size > 0
        ? await Promise.all([...tokens].map(authenticator.authenticateToken))
        : [authenticator.authenticateCertificate(request)];
    const principal = principals.find((candidate) => candidate?.canUseProviders);
    if (principal) return principal;
    throw createUnauthorizedError(
      principals.some(Boolean)
        ? 'This principal is limited to the middleware. Its token map entry needs `providers: true`.'
        : `This proxy requires a valid token in ${TOKEN_HEADER} or as the API key. Run \`caveman login\` with its URL.`,
    );
  }

  return async (request: IncomingMessage): Promise<ProviderAccess> => {
    const tokens = extractTokens(request, authenticator);
    if (allowsAnonymous && tokens.size === 0 && !authenticator.authenticateCertificate(request)?.canUseProviders) {
      // No credential protects this request, so check Host to block DNS rebinding.
      checkHost(request);
      removeStrayTokens(request, [], authenticator);
      return ANONYMOUS_ACCESS;
    }
    const reauthorize = () => authorizePrincipal(request, tokens);
    const principal = await reauthorize();
    removeStrayTokens(request, [authToken ?? '', ...tokens], authenticator);
    return { principal, isAuthenticated: true, reauthorize };
  };
}
