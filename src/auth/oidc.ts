// Verifies JWTs from the configured OIDC issuer and maps them to principal names.
import { createRemoteJWKSet, customFetch, decodeJwt, type JWTPayload, jwtVerify } from 'jose';
import type { Settings } from '../config/settings.ts';
import { HttpError } from '../http/http-error.ts';
import { createOutboundClient } from '../http/outbound-client.ts';
import { UserError } from '../util/user-error.ts';
import { createKeySetFetcher } from './key-set-fetcher.ts';

export interface OidcVerifier extends Disposable {
  /** Returns true if `token` is a JWT with the configured issuer and audience. Its signature is not verified. */
  matchesToken(token: string): boolean;
  /** Returns undefined for an invalid token. Throws an `HttpError` if the signing keys are unavailable. */
  verifyToken(token: string): Promise<{ name: string; namespaces: string[] } | undefined>;
}

/** `claim` is an array, or a string of items separated by whitespace or commas. */
const parseNamespacesClaim = (claim: unknown): string[] =>
  (typeof claim === 'string' ? claim.split(/[\s,]+/) : [claim].flat()).filter((item) => typeof item === 'string');

export function createOidcVerifier(settings: Settings, onFailure: (message: string) => void): OidcVerifier {
  const { oidcIssuer: issuer, oidcAudience: audience, oidcPrincipalClaim, oidcNamespacesClaim } = settings;
  if (!issuer || !audience) {
    throw new UserError(
      'OIDC requires both CAVEMAN_MIDDLEWARE_OIDC_ISSUER and CAVEMAN_MIDDLEWARE_OIDC_AUDIENCE. Without an audience, a token issued for any other service would be accepted.',
    );
  }
  const outbound = createOutboundClient(settings);
  const fetchKeySet = createKeySetFetcher(settings, outbound, onFailure);
  const remoteKeySet = createRemoteJWKSet(new URL(issuer), {
    [customFetch]: async (_url, { signal }) => Response.json(await fetchKeySet(signal)),
  });
  const verifyOptions = {
    issuer,
    audience,
    algorithms: settings.oidcAlgorithms,
    clockTolerance: settings.oidcClockSkewSeconds,
    requiredClaims: ['exp'],
  };

  function parseClaims(claims: JWTPayload) {
    const subject = claims[oidcPrincipalClaim];
    if (typeof subject !== 'string' || !subject || !subject.isWellFormed()) return undefined;
    const namespaces = oidcNamespacesClaim ? parseNamespacesClaim(claims[oidcNamespacesClaim]) : [];
    return { name: `oidc:${issuer}#${subject}`, namespaces };
  }

  return {
    matchesToken(token) {
      // Every header of a request is tested, and an exception is slow.
      if (token.split('.').length !== 3) return false;
      try {
        const { iss, aud } = decodeJwt(token);
        return iss === issuer && [aud].flat().includes(audience);
      } catch {
        return false;
      }
    },
    verifyToken: (token) =>
      jwtVerify(token, remoteKeySet, verifyOptions).then(
        ({ payload }) => parseClaims(payload),
        (error) => (error instanceof HttpError ? Promise.reject(error) : undefined),
      ),
    [Symbol.dispose]: outbound[Symbol.dispose],
  };
}
