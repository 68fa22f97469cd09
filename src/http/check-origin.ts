// Rejects requests from web pages, whether cross-origin or through DNS rebinding.
import type { IncomingMessage } from 'node:http';
import { getUrlHost, isLoopbackHost } from './addresses.ts';
import { HttpError } from './http-error.ts';

export function checkHost({ headers }: IncomingMessage): void {
  const url = URL.parse(`http://${headers.host}`);
  if (!url || url.username || !isLoopbackHost(getUrlHost(url))) {
    throw new HttpError(
      403,
      'forbidden_origin',
      'The Host header must be a loopback host. Use 127.0.0.1 or localhost.',
    );
  }
}

export function checkOrigin({ headers }: IncomingMessage): void {
  if (headers.origin !== undefined || headers['sec-fetch-site'] === 'cross-site') {
    throw new HttpError(
      403,
      'forbidden_origin',
      'Requests from web pages are rejected. Send the request without an Origin or Sec-Fetch-Site header.',
    );
  }
}
