// Tracks the requests on one Responses API WebSocket. Each `response.create` frame is a request, and the events with
// its `stream_id` are its response. Other frames pass through.

import { HttpError } from '../../http/http-error.ts';
import { coerceNumber, coerceObject, coerceString, tryParseJson } from '../../provider-api/api-format.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { createMutex } from '../../util/mutex.ts';
import type { CompressedRequest, ResponseObserver } from './compress-request.ts';

const TERMINAL_EVENT_TYPES = new Set<unknown>(['response.completed', 'response.incomplete', 'response.failed']);

/** A frame that is kept for a resend is outside the byte budget, so a larger one is not kept. */
const MAX_KEPT_FRAME_BYTES = 16 * 1024 * 1024;

export const isRequestFrame = (frame: Buffer): boolean => frame.includes('"response.create"');

export interface FrameInterceptor {
  /** Returns the frame to send to the provider. Rejects only with an `HttpError`, if it exceeds a limit. */
  handleClientFrame(frame: Buffer): Buffer | Promise<Buffer>;
  /**
   * Returns the frame to send to the client, normally at once. If it is an error that a changed request avoids, that
   * request goes to `resendFrame`, and the result is undefined.
   */
  handleProviderFrame(frame: Buffer, resendFrame: (frame: Buffer) => void): Buffer | Promise<Buffer | undefined>;
  /** Resolves when no response is in progress. */
  waitUntilIdle(): Promise<void>;
  /** Records the requests that were still pending when the connection closed. */
  finishPendingRequests(): Promise<void>;
}

/** Without `compressFrame`, frames are relayed without parsing. */
export function createFrameInterceptor(
  compressFrame?: (frame: Buffer) => Promise<CompressedRequest>,
): FrameInterceptor {
  const requestsByStreamId = new Map<string, ResponseObserver[]>();
  /** The client's frames for the requests that can be recovered, until the provider responds. */
  const clientFrames = new Map<ResponseObserver, Buffer | undefined>();
  const unansweredRequests = new WeakSet<ResponseObserver>();
  const idleCallbacks: (() => void)[] = [];
  // One mutex for both directions: a request is compressed only after the response that it continues has been parsed.
  const mutex = createMutex();

  function runWithFallback<Value>(operation: () => Value | Promise<Value>, fallback: Value): Promise<Value> {
    return mutex
      .runExclusive(operation)
      .catch((error) => (error instanceof HttpError ? Promise.reject(error) : fallback));
  }

  function addRequest({ body, ...pendingRequest }: CompressedRequest, frame: Buffer): Buffer {
    requestsByStreamId.getOrInsert(pendingRequest.streamId, []).push(pendingRequest);
    unansweredRequests.add(pendingRequest);
    if (pendingRequest.recover)
      clientFrames.set(pendingRequest, frame.length > MAX_KEPT_FRAME_BYTES ? undefined : frame);
    return body;
  }

  const startRequest = async (frame: Buffer) => (compressFrame ? addRequest(await compressFrame(frame), frame) : frame);

  /** Returns the frame to send in place of the rejected request on `streamId`, if there is one. */
  async function recoverRequest(streamId: string, errorText: string): Promise<Buffer | undefined> {
    const [rejectedRequest, ...laterRequests] = requestsByStreamId.get(streamId) ?? [];
    if (!rejectedRequest || !clientFrames.has(rejectedRequest)) return undefined;
    // A resent request would be answered after any later ones. With those, or without its frame, it is only withdrawn.
    const frame = laterRequests.length > 0 ? undefined : clientFrames.get(rejectedRequest);
    const nextRequest = await rejectedRequest.recover?.(errorText, frame).catch(() => undefined);
    if (!frame || !nextRequest) return undefined;
    clientFrames.delete(rejectedRequest);
    requestsByStreamId.delete(streamId);
    return addRequest(nextRequest, frame);
  }

  function finishRequests(streamId: string, status: number, count = Number.POSITIVE_INFINITY): void {
    const pendingRequests = requestsByStreamId.get(streamId) ?? [];
    for (const pendingRequest of pendingRequests.splice(0, count)) {
      clientFrames.delete(pendingRequest);
      pendingRequest.recordCompletion(status);
    }
    if (pendingRequests.length === 0) requestsByStreamId.delete(streamId);
    if (requestsByStreamId.size === 0) for (const resolve of idleCallbacks.splice(0)) resolve();
  }

  /** After steering, the provider starts a response that has no `response.create` frame. */
  function startSuccessorRequest({ stream_id, response }: JsonObject) {
    const { model, previous_response_id } = coerceObject(response);
    const frame = { type: 'response.create', stream_id, model, previous_response_id, input: [] };
    return startRequest(Buffer.from(JSON.stringify(frame)));
  }

  /** Resolves to the frame to resend, if the event is an error that the client must not receive. */
  async function readEvent(text: string): Promise<Buffer | undefined> {
    const event = coerceObject(tryParseJson(text));
    const streamId = coerceString(event.stream_id);
    if (event.type === 'response.created' && !requestsByStreamId.has(streamId)) await startSuccessorRequest(event);
    const pendingRequest = requestsByStreamId.get(streamId)?.[0];
    if (
      pendingRequest &&
      coerceString(event.type).startsWith('response.') &&
      unansweredRequests.delete(pendingRequest)
    ) {
      clientFrames.delete(pendingRequest);
      pendingRequest.recordAcceptance();
    }
    pendingRequest?.readResponseEvent(text);
    if (TERMINAL_EVENT_TYPES.has(event.type)) finishRequests(streamId, 200, 1);
    if (event.type !== 'error') return undefined;
    const status = coerceNumber(event.status) ?? 500;
    const frameToResend = status === 400 ? await recoverRequest(streamId, text) : undefined;
    // An error event does not identify its request, so finish all on the stream: a response must never be attributed to
    // the wrong one.
    if (!frameToResend) finishRequests(streamId, status);
    return frameToResend;
  }

  return {
    handleClientFrame: (frame) =>
      compressFrame && isRequestFrame(frame) ? runWithFallback(() => startRequest(frame), frame) : frame,
    handleProviderFrame(frame, resendFrame) {
      const parsing = compressFrame && mutex.runExclusive(() => readEvent(frame.toString())).catch(() => undefined);
      if (!parsing || clientFrames.size === 0) return frame;
      return parsing.then((frameToResend) => (frameToResend ? void resendFrame(frameToResend) : frame));
    },
    waitUntilIdle: () =>
      new Promise((resolve) =>
        mutex.runExclusive(() => (requestsByStreamId.size === 0 ? resolve() : idleCallbacks.push(resolve))),
      ),
    finishPendingRequests: () =>
      runWithFallback(
        () => [...requestsByStreamId.keys()].forEach((streamId) => void finishRequests(streamId, 0)),
        undefined,
      ),
  };
}
