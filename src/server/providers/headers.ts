import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { AGENT_NAMES, AGENTS } from '../../agents/registry.ts';
import { getHeader } from '../../http/request-headers.ts';

const HOP_BY_HOP_HEADER = /^(?:connection|keep-alive|proxy-[\w-]+|te|trailer|transfer-encoding|upgrade)$/;
const NON_FORWARDED_HEADER = /^(?:host|content-length|expect|x-cave-[\w-]+)$/;
const SESSION_HEADERS = ['x-claude-code-session-id', 'session-id', 'x-session-id'];

/** Returns `headers` without hop-by-hop headers and those that match `excludePattern`. */
export function getEndToEndHeaders(headers: IncomingHttpHeaders, excludePattern?: RegExp): OutgoingHttpHeaders {
  const connectionHeaders = headers.connection?.toLowerCase().split(/\s*,\s*/) ?? [];
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name]) => !HOP_BY_HOP_HEADER.test(name) && !excludePattern?.test(name) && !connectionHeaders.includes(name),
    ),
  );
}

export const getUpstreamHeaders = ({ headers }: IncomingMessage): OutgoingHttpHeaders =>
  getEndToEndHeaders(headers, NON_FORWARDED_HEADER);

export const getSessionId = (request: IncomingMessage): string | undefined =>
  SESSION_HEADERS.map((name) => getHeader(request, name)).find(Boolean);

/** Returns the registry's name for the coding agent that the User-Agent identifies, or '' if there is none. */
export function getAgentName({ headers }: IncomingMessage): string {
  return AGENT_NAMES.find((name) => AGENTS[name].userAgentPattern.test(headers['user-agent'] ?? '')) ?? '';
}

/** Recognises a Claude or ChatGPT login by its headers, and a Google login by `providerName`. */
export const isSubscriptionRequest = (request: IncomingMessage, providerName: string): boolean =>
  providerName === 'code_assist' ||
  Boolean(getHeader(request, 'chatgpt-account-id') || getHeader(request, 'anthropic-beta')?.includes('oauth-'));
