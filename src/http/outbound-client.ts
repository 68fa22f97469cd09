// The client for all outbound requests. Applies the SSRF guard and the operator's HTTP proxy and CA bundle.

import { lookup } from 'node:dns';
import type {
  Agent,
  AgentOptions,
  ClientRequest,
  IncomingMessage,
  OutgoingHttpHeaders,
  RequestOptions,
} from 'node:http';
import type { LookupFunction } from 'node:net';
import type { Readable } from 'node:stream';
import type { Settings } from '../config/settings.ts';
import { getErrorCode, getErrorMessage } from '../util/user-error.ts';
import { createHostMatcher, getUrlHost, getUrlPort, isLoopbackHost } from './addresses.ts';
import { createTlsContext, getCertificateRevision } from './create-tls-context.ts';
import { HttpError } from './http-error.ts';
import { http } from './node-http.ts';
import { createSsrfGuard } from './ssrf-guard.ts';
import { listTrustedCertificates, readConfiguredCertificates } from './trusted-certificates.ts';

const MAX_REDIRECTS = 5;
const IDEMPOTENT_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE']);
/** Shorter than the idle timeout of providers' load balancers. */
const IDLE_SOCKET_TIMEOUT_MS = 50_000;
/** Headers that are forwarded on a cross-origin redirect. Any other header might be a credential. */
const CROSS_ORIGIN_SAFE_HEADER =
  /^(?:accept(?:-\w+)?|content-(?:type|encoding|length)|user-agent|anthropic-(?:version|beta))$/;

export interface OutboundRequest {
  url: URL;
  method: string;
  /** Header names are lowercase. */
  headers: OutgoingHttpHeaders;
  /** The caller may delete it after `onBodySent`. The request then cannot be retried or redirected with its body. */
  body?: Buffer;
  /** An alternative to `body` that is sent only once. */
  bodyStream?: Readable;
  onBodySent?: () => void;
  /** If the abort reason is an `HttpError`, `send` rejects with it. */
  signal?: AbortSignal;
  /** An origin that the user configured for this request. It is exempt from the SSRF guard. */
  trustedOrigin?: string;
  /** If true, a redirect is an error. */
  refusesRedirects?: boolean;
}

export interface OutboundClient extends Disposable {
  /** Resolves when the response headers arrive. Follows redirects and checks each one with the SSRF guard. */
  send(outboundRequest: OutboundRequest): Promise<IncomingMessage>;
  /** Returns the guarded `agent` and `lookup` for `url`, for a caller that sends the request itself. */
  getConnectionOptions(url: URL, trustedOrigin?: string): Pick<RequestOptions, 'agent' | 'lookup'>;
}

const getHttpModule = (url: URL) => (url.protocol === 'https:' ? process.getBuiltinModule('node:https') : http);

function createUnreachableError(url: URL, cause: string): HttpError {
  const remediation = /CERT|SIGNATURE/.test(cause)
    ? 'If your network uses a private certificate authority, set CAVEMAN_CA_BUNDLE to its PEM file.'
    : "Check the network and the provider's base URL.";
  return new HttpError(502, 'upstream_unreachable', `${url.host} could not be reached (${cause}). ${remediation}`);
}

/** The parts of a request that a redirect changes. */
type Hop = Pick<OutboundRequest, 'url' | 'method' | 'headers'> & { includesBody: boolean };

function createRedirectHop(hop: Hop, status: number, url: URL): Hop {
  const preservesBody = status >= 307;
  const headers = Object.entries(hop.headers).filter(
    ([name]) =>
      (url.origin === hop.url.origin || CROSS_ORIGIN_SAFE_HEADER.test(name)) &&
      (preservesBody || !/^(?:content-|transfer-encoding$)/.test(name)),
  );
  const methodOverride = preservesBody || hop.method === 'HEAD' ? {} : { method: 'GET', includesBody: false };
  return { ...hop, url, headers: Object.fromEntries(headers), ...methodOverride };
}

const canResendBody = ({ body, bodyStream }: OutboundRequest, { headers, includesBody }: Hop) =>
  !includesBody || body !== undefined || !(bodyStream || Number(headers['content-length']) > 0);

/**
 * Returns true if a reused connection was closed and a retry cannot run the request twice. A failed write shows that the
 * server has an incomplete request; after a failed read, it may have all of it.
 */
const isSafeToRetry = (request: ClientRequest, error: NodeJS.ErrnoException) =>
  request.reusedSocket &&
  ['ECONNRESET', 'EPIPE'].includes(error.code ?? '') &&
  (error.syscall === 'write' || IDEMPOTENT_METHODS.has(request.method));

/** `additionalCertificates` are certificate authorities that only this client trusts. */
export function createOutboundClient(
  settings: Settings,
  dnsLookup: LookupFunction = lookup,
  additionalCertificates: string[] = [],
): OutboundClient {
  const { env, upstreamProxy, clientCertificate } = settings;
  const guard = createSsrfGuard(settings.ssrfAllowlist, dnsLookup);
  const isNoProxyHost = createHostMatcher((env.no_proxy ?? env.NO_PROXY ?? '').split(/[,\s]+/).filter(Boolean), true);
  const agents = new Map<string, Agent>();
  const configuredCertificates = readConfiguredCertificates(settings);

  /** Reading the system's authorities takes tens of milliseconds, so it waits for the first TLS connection. */
  function getTlsOptions() {
    const certificates = listTrustedCertificates(configuredCertificates);
    // The process default also covers the connection to an HTTPS proxy, and the AWS credential chain's requests.
    process.getBuiltinModule('node:tls').setDefaultCACertificates(certificates);
    const ca = additionalCertificates.length > 0 ? [...certificates, ...additionalCertificates] : undefined;
    return { secureContext: createTlsContext(clientCertificate, ca) };
  }

  function getProxyUrl(url: URL): string | undefined {
    const variableName = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
    const proxy = upstreamProxy === 'env' ? env[variableName] || env[variableName.toUpperCase()] : upstreamProxy;
    if (!proxy || proxy === 'off' || isLoopbackHost(getUrlHost(url)) || isNoProxyHost(getUrlHost(url), getUrlPort(url)))
      return undefined;
    return proxy.includes('://') ? proxy : `http://${proxy}`;
  }

  const getConnectionOptions: OutboundClient['getConnectionOptions'] = (url, trustedOrigin) => {
    const guardedLookup = url.origin === trustedOrigin ? undefined : guard(url);
    const proxy = getProxyUrl(url);
    // A socket that was exempt from the guard must not be reused by a guarded request.
    const agentKey = `${url.protocol} ${proxy} ${Boolean(guardedLookup)} ${getCertificateRevision(clientCertificate)}`;
    const agent = agents.getOrInsertComputed(agentKey, () => {
      const options: AgentOptions = { keepAlive: true, timeout: IDLE_SOCKET_TIMEOUT_MS };
      return new (getHttpModule(url).Agent)({
        ...options,
        ...((url.protocol === 'https:' || proxy?.startsWith('https:')) && getTlsOptions()),
        proxyEnv: proxy ? { HTTPS_PROXY: proxy, HTTP_PROXY: proxy } : undefined,
      });
    });
    return { agent, lookup: proxy ? undefined : (guardedLookup ?? dnsLookup) };
  };

  function sendOnce(outboundRequest: OutboundRequest, hop: Hop, canRetry = true): Promise<IncomingMessage> {
    const { url, method, headers, includesBody } = hop;
    const { bodyStream, signal, trustedOrigin } = outboundRequest;
    return new Promise((resolvePromise, rejectPromise) => {
      let hasResponse = false;
      const request = getHttpModule(url).request(
        url,
        { ...getConnectionOptions(url, trustedOrigin), method, headers, signal },
        (response) => {
          hasResponse = true;
          resolvePromise(response);
        },
      );
      request.on('error', (error) => {
        if (canRetry && !hasResponse && isSafeToRetry(request, error) && canResendBody(outboundRequest, hop))
          return resolvePromise(sendOnce(outboundRequest, hop, false));
        rejectPromise(
          [error, error.cause].find((candidate) => candidate instanceof HttpError) ??
            createUnreachableError(url, getErrorCode(error) ?? getErrorMessage(error)),
        );
      });
      request.once('finish', () => outboundRequest.onBodySent?.());
      if (!includesBody) request.end();
      else if (!bodyStream) request.end(outboundRequest.body);
      // If the server responds early, the rest is drained, so that the sender can read that response.
      else bodyStream.pipe(request).once('close', () => bodyStream.unpipe(request).resume());
    });
  }

  async function sendWithRedirects(outboundRequest: OutboundRequest): Promise<IncomingMessage> {
    const { url, method, headers } = outboundRequest;
    let hop: Hop = { url, method, headers, includesBody: true };
    for (let redirectCount = 0; ; redirectCount++) {
      const response = await sendOnce(outboundRequest, hop);
      const { statusCode = 0 } = response;
      const { location } = response.headers;
      const redirectUrl =
        [301, 302, 303, 307, 308].includes(statusCode) && location && URL.parse(location, hop.url.href);
      if (!redirectUrl) return response;
      response.destroy();
      const createRedirectError = (problem: string) =>
        new HttpError(502, 'upstream_redirect', `${url.host} ${problem}. Check the provider's base URL.`);
      if (outboundRequest.refusesRedirects)
        throw createRedirectError('redirected a request that must stay at its origin');
      if (redirectCount >= MAX_REDIRECTS || !/^https?:$/.test(redirectUrl.protocol))
        throw createRedirectError('returned too many redirects, or a redirect to a non-HTTP URL');
      hop = createRedirectHop(hop, statusCode, redirectUrl);
      if (!canResendBody(outboundRequest, hop))
        throw createRedirectError('redirected a request whose body is no longer in memory');
    }
  }

  return {
    send: sendWithRedirects,
    getConnectionOptions,
    [Symbol.dispose]() {
      for (const agent of agents.values()) agent.destroy();
    },
  };
}
