// Transport to a remote runtime. It depends only on `fetch`.
import { isRecord } from '../../util/is-record.ts';
import { VERSION } from '../../util/version.ts';
import { type Capabilities, ERROR_DETAIL_HEADER, ROUTE_PREFIX } from '../protocol.ts';
import { MiddlewareError } from './middleware-error.ts';
import type { Transport } from './transport.ts';

const LOOPBACK_HOST_PATTERN = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;
const ERROR_CODE_PATTERN = /^[a-z_]{1,64}$/;
/** Used until the runtime has advertised its own deadline. */
const DEFAULT_DEADLINE_MS = 2000;
/** Allowance for network latency, added to the runtime's deadline. */
const NETWORK_MARGIN_MS = 500;

export interface HttpOptions {
  /** Sent as a bearer token. */
  token?: string | (() => string | Promise<string>);
  /** Allows sending tool results to an `endpoint` that is not a loopback address. */
  allowRemoteContent?: boolean;
  /** Allows plain HTTP to such an endpoint. */
  allowInsecureTransport?: boolean;
  /** How long a model call waits for the runtime. Default: what the runtime advertises. */
  deadlineMs?: number;
  /** A custom `fetch` for requests to the runtime, for example with a client certificate or a service binding. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

function resolveBaseUrl(endpoint: string | URL, options: HttpOptions): string {
  const createEndpointError = (detail: string) => new MiddlewareError('invalid_endpoint', detail);
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw createEndpointError('endpoint must be an HTTP or HTTPS URL, such as http://127.0.0.1:8787');
  if (url.username || url.password || url.search)
    throw createEndpointError('endpoint must not contain credentials or a query string; use `token`');
  if (!LOOPBACK_HOST_PATTERN.test(url.hostname)) {
    if (!options.allowRemoteContent)
      throw createEndpointError(`set allowRemoteContent to send tool results to ${url.host}`);
    if (url.protocol === 'http:' && !options.allowInsecureTransport)
      throw createEndpointError('a remote endpoint must use https, unless allowInsecureTransport is set');
  }
  return url.origin + url.pathname.replace(/\/+$/, '') + ROUTE_PREFIX;
}

function parseErrorResponse({ status, headers }: Response, body: unknown): MiddlewareError {
  const { code } = isRecord(body) && isRecord(body.error) ? body.error : {};
  const retryAfterMs = 1000 * (Number(headers.get('retry-after')) || 0);
  if (typeof code !== 'string' || !ERROR_CODE_PATTERN.test(code)) {
    return new MiddlewareError(
      'runtime_unavailable',
      `the endpoint returned HTTP ${status} without a valid protocol response`,
      {
        retryAfterMs,
      },
    );
  }
  const detail =
    code === 'unauthorized'
      ? 'set `token` to one that the runtime accepts'
      : decodeURI(headers.get(ERROR_DETAIL_HEADER) ?? '');
  return new MiddlewareError(code, detail, { retryAfterMs });
}

export function createHttpTransport(endpoint: string | URL, options: HttpOptions): Transport {
  const baseUrl = resolveBaseUrl(endpoint, options);
  let limits: Capabilities['limits'] | undefined;

  async function sendRequest(route: string, body: object | undefined, signal: AbortSignal) {
    const token = typeof options.token === 'function' ? await options.token() : options.token;
    const response = await (options.fetch ?? fetch)(baseUrl + route, {
      method: body ? 'POST' : 'GET',
      headers: {
        'content-type': 'application/json',
        'caveman-middleware-features': 'http_status_v2, revision_tolerant',
        'caveman-middleware-client': `caveman-ts/${VERSION}`,
        ...(token && { authorization: `Bearer ${token}` }),
      },
      body: body && JSON.stringify({ schema_version: 1, ...body }),
      redirect: 'manual',
      signal,
    });
    const responseBody: unknown = await response.json().catch(() => undefined);
    if (response.status !== 200 || !isRecord(responseBody)) throw parseErrorResponse(response, responseBody);
    return responseBody;
  }

  async function sendWithTimeout<ResponseBody>(
    route: string,
    body: object | undefined,
    timeoutMs: number,
  ): Promise<ResponseBody> {
    const abortController = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeout = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        reject(new MiddlewareError('deadline', `no response within ${timeoutMs} ms`));
        abortController.abort();
      }, timeoutMs);
    });
    try {
      return (await Promise.race([sendRequest(route, body, abortController.signal), timeout])) as ResponseBody;
    } catch (cause) {
      if (cause instanceof MiddlewareError) throw cause;
      const detail = `${new URL(baseUrl).origin} is unreachable. Run \`caveman start\`, or omit \`endpoint\`.`;
      throw new MiddlewareError('runtime_unavailable', detail, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  const getTimeoutMs = (deadlineMs = DEFAULT_DEADLINE_MS) => deadlineMs + NETWORK_MARGIN_MS;
  return {
    async getCapabilities() {
      const capabilities = await sendWithTimeout<Capabilities>(
        'capabilities',
        undefined,
        options.deadlineMs ?? getTimeoutMs(),
      );
      limits = capabilities.limits;
      return capabilities;
    },
    optimize: (request) =>
      sendWithTimeout('optimize', request, options.deadlineMs ?? getTimeoutMs(limits?.deadline_ms)),
    retrieve: (request) => sendWithTimeout('retrieve', request, getTimeoutMs(limits?.retrieve_deadline_ms)),
    deleteSession: (request) => sendWithTimeout('sessions/delete', request, getTimeoutMs(limits?.retrieve_deadline_ms)),
    close: async () => {},
  };
}
