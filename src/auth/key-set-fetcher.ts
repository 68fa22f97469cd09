// Fetches an OIDC issuer's JSON Web Key Set, over HTTPS only and without following redirects.
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import type { Settings } from '../config/settings.ts';
import { HttpError } from '../http/http-error.ts';
import type { OutboundClient } from '../http/outbound-client.ts';
import { readBody } from '../http/read-body.ts';
import { isRecord, type JsonObject } from '../util/is-record.ts';
import { getErrorMessage } from '../util/user-error.ts';

const MAX_DOCUMENT_BYTES = 2 ** 20;
const RETRY_SECONDS = 5;
/** How long a cached key set is used while the issuer is unreachable. */
const MAX_KEY_SET_AGE_MS = 3_600_000;

async function fetchJson(outbound: OutboundClient, documentUrl: unknown, signal: AbortSignal): Promise<JsonObject> {
  const url = URL.parse(String(documentUrl));
  if (url?.protocol !== 'https:') throw new Error('the discovery document has no https:// jwks_uri');
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    // The operator configured this issuer, which is often on a private network, so its origin is trusted.
    get(url, { ...outbound.getConnectionOptions(url, url.origin), signal }, resolve).on('error', reject);
  });
  const body = await readBody(response, MAX_DOCUMENT_BYTES);
  if (response.statusCode !== 200) throw new Error(`${url.href} returned HTTP ${response.statusCode}`);
  const document: unknown = JSON.parse(body.toString());
  if (!isRecord(document)) throw new Error(`${url.href} did not return a JSON object`);
  return document;
}

export function createKeySetFetcher(
  settings: Settings,
  outbound: OutboundClient,
  onFailure: (message: string) => void,
) {
  const { oidcIssuer = '', oidcJwksUrl } = settings;
  let cached: { keySet: JsonObject; fetchedAtMs: number } | undefined;
  let failedAtMs = 0;

  async function fetchKeySet(signal: AbortSignal): Promise<JsonObject> {
    const discoveryUrl = `${oidcIssuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
    const jwksUrl = oidcJwksUrl ?? (await fetchJson(outbound, discoveryUrl, signal)).jwks_uri;
    const keySet = await fetchJson(outbound, jwksUrl, signal);
    if (!Array.isArray(keySet.keys)) throw new Error(`${jwksUrl} did not return a "keys" array`);
    return keySet;
  }

  return async (signal: AbortSignal): Promise<JsonObject> => {
    try {
      if (Date.now() - failedAtMs > RETRY_SECONDS * 1000)
        cached = { keySet: await fetchKeySet(signal), fetchedAtMs: Date.now() };
    } catch (error) {
      failedAtMs = Date.now();
      onFailure(`Failed to fetch the signing keys of ${oidcIssuer}: ${getErrorMessage(error)}.`);
    }
    if (cached && Date.now() - cached.fetchedAtMs < MAX_KEY_SET_AGE_MS) return cached.keySet;
    throw new HttpError(503, 'runtime_unavailable', 'The OIDC issuer cannot be reached.', {
      'retry-after': String(RETRY_SECONDS),
    });
  };
}
