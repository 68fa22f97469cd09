import type { Conversation } from '../../policy/conversation.ts';
import type { Scope } from './scope.ts';

/** An adapter's description of the request that its framework is about to send. */
export interface ParsedRequest extends Pick<Conversation, 'entries' | 'retrieve' | 'forgetful'> {
  scope: Scope | undefined;
  /** Why only lossless replacements apply. Used as the report's reason. */
  losslessOnlyReason?: string;
  /** Whether the results are documents, which are supplied again in each call. */
  areDocuments?: boolean;
}

export interface ModelCall {
  adapter: string;
  frameworkVersion: string;
  signal?: AbortSignal | null;
  /** Not called when the mode is `off`. Throws a `MiddlewareError` if the request must pass through unmodified. */
  parseRequest(): ParsedRequest;
}
