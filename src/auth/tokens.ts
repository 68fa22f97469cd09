// Extracts, hashes and compares request tokens.

import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { HttpError } from '../http/http-error.ts';
import { getHeader } from '../http/request-headers.ts';

export const TOKEN_HEADER = 'x-cave-api-key';
/** Matches a token that `generateToken` returns, also inside a longer text. */
export const GENERATED_TOKEN = /(?<![\w-])cave_[\w-]{43}(?![\w-])/;
/** The headers in which providers' clients send an API key. */
export const PROVIDER_KEY_HEADERS = ['authorization', 'x-api-key', 'x-goog-api-key', 'api-key'];

const BEARER_SCHEME = /^bearer(?:\s+|$)/i;

export const hashToken = (token: string): string => hash('sha256', token);

/** Returns the value of the header `name` without its Bearer scheme, if any, or '' if the header is absent. */
export const getHeaderCredential = (request: IncomingMessage, name: string): string =>
  getHeader(request, name)?.replace(BEARER_SCHEME, '') ?? '';

export function getBearerToken(request: IncomingMessage): string | undefined {
  if (!BEARER_SCHEME.test(request.headers.authorization ?? '')) return undefined;
  return getHeaderCredential(request, 'authorization') || undefined;
}

/** Compares SHA-256 digests in constant time, so timing reveals neither the length nor any byte of `token`. */
export function createTokenMatcher(token: string): (candidate: unknown) => boolean {
  const expectedDigest = hash('sha256', token, 'buffer');
  return (candidate) =>
    typeof candidate === 'string' && timingSafeEqual(hash('sha256', candidate, 'buffer'), expectedDigest);
}

export const createUnauthorizedError = (message: string): HttpError =>
  new HttpError(401, 'unauthorized', message, { 'www-authenticate': 'Bearer realm="caveman"' });
