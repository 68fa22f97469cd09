import { text } from 'node:stream/consumers';
import type { Settings } from '../config/settings.ts';
import { createOutboundClient, type OutboundRequest } from '../http/outbound-client.ts';
import type { JsonObject } from '../util/is-record.ts';
import { parseRecord } from '../util/parse-record.ts';
import { getErrorMessage } from '../util/user-error.ts';

export interface JsonResponse {
  status: number;
  /** Empty if the response body was not a JSON object. */
  body: JsonObject;
}

/** Sends `request` to a user-configured server, using the outbound proxy and CA bundle from `settings`. */
export async function sendRequest(
  settings: Settings,
  request: OutboundRequest,
  timeoutMs: number,
  additionalCertificates?: string[],
): Promise<JsonResponse> {
  using outbound = createOutboundClient(settings, undefined, additionalCertificates);
  const signal = AbortSignal.timeout(timeoutMs);
  const response = await outbound.send({ ...request, trustedOrigin: request.url.origin, signal });
  return { status: response.statusCode ?? 0, body: parseRecord(await text(response)) ?? {} };
}

/** Returns a short description of why `sendRequest` failed, such as an error code. */
export function getFailureCause(error: unknown): string {
  const cause = /\((.+)\)/.exec(getErrorMessage(error))?.[1] ?? getErrorMessage(error);
  return cause === 'ABORT_ERR' ? 'timeout' : cause;
}
