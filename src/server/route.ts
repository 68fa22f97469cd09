// The route interface, and the services and request context that the listener passes to routes.
import type { EventEmitter } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Identity } from '../auth/identity.ts';
import type { Settings } from '../config/settings.ts';
import type { ByteBudget } from '../http/byte-budget.ts';
import type { HttpError } from '../http/http-error.ts';
import type { OutboundClient } from '../http/outbound-client.ts';
import type { CompressionContext } from '../policy/compress-conversation.ts';
import type { Conversation } from '../policy/conversation.ts';
import type { RequestRecord } from '../store/requests.ts';
import type { Store } from '../store/store.ts';
import type { QuotaEnforcer } from './providers/quota-enforcer.ts';
import type { Run } from './run-token.ts';

export interface ProxyEvents {
  /** A provider response has ended. `addedDelayMs` is the processing time before the request was forwarded. */
  request: [record: RequestRecord, addedDelayMs: number, request: IncomingMessage];
  /** Follows `request`. While it has a listener, each conversation stays in memory until its response ends. */
  conversation: [record: RequestRecord, conversation: Conversation];
  /** A response has been sent, on any route. */
  responseSent: [response: { route: string; status: number; durationMs: number }, request: IncomingMessage];
  /** The principal and outcome of a request to a middleware or team route. */
  audit: [entry: { principal?: string; route: string; namespace?: string; status: number; code?: string }];
  /** A warning for the operator. `message` contains no content and no credential. */
  warning: [kind: string, message: string];
}

export interface Services {
  settings: Settings;
  store: Store;
  compressionContext: CompressionContext;
  outbound: OutboundClient;
  /** Shared by the provider and middleware routes. */
  byteBudget: ByteBudget;
  identity: Identity;
  quotaEnforcer: QuotaEnforcer;
  events: EventEmitter<ProxyEvents>;
  /** Serves a remote `caveman stats`. It is injected, because reports/ is a later layer. */
  readPrincipalStats?(store: Store, settings: Settings, sinceMs: number, principalName: string): Promise<object>;
  /** Aborted when the listener starts to close. */
  shutdownSignal: AbortSignal;
}

export interface RequestContext {
  request: IncomingMessage;
  /** Excludes the run prefix and the query string. */
  path: string;
  /** Empty, or the query string including its leading `?`. */
  query: string;
  run: Run | undefined;
}

export interface HttpContext extends RequestContext {
  response: ServerResponse;
}

export interface Route {
  name: string;
  matchesPath(path: string): boolean;
  handleRequest(httpContext: HttpContext): Promise<void> | void;
  /** Overrides the default error response format. */
  sendError?(httpContext: HttpContext, error: HttpError): void;
  /** Handles a protocol upgrade. If undefined, upgrade requests receive 426. */
  handleUpgrade?(context: RequestContext, socket: Duplex, head: Buffer): Promise<void>;
}
