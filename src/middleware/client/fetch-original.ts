// Fetches an original from the runtime, the only authority on whether its scope is still active. During an outage,
// falls back to the copy cached from the history.
import { HANDLE_PATTERN } from '../../policy/marker.ts';
import { createUnknownHandleError } from '../../policy/retrieve.ts';
import type { Connection } from './connection.ts';
import { MiddlewareError, toMiddlewareError } from './middleware-error.ts';
import { getCachedOriginal, markSessionDeleted, type Session } from './session.ts';
import { computeSha256 } from './sha256.ts';

const ACCESS_DENIED_CODES = new Set(['deleted', 'expired', 'unauthorized', 'forbidden_namespace']);

async function downloadOriginal({ transport }: Connection, { scope }: Session, handle: string): Promise<string> {
  let text = '';
  for (let offset = 0; ;) {
    const page = await transport.retrieve({ scope, handle, offset, metered: false });
    text += page.text;
    if (page.next_offset === null && (await computeSha256(text)) === page.original_sha256) return text;
    if (!page.next_offset || page.next_offset <= offset)
      throw new MiddlewareError(
        'recovery_unavailable',
        'the retrieved pages do not match original_sha256, or next_offset did not advance',
      );
    offset = page.next_offset;
  }
}

/** `rawHandle` may include surrounding text that the model copied along with the handle. */
export async function fetchOriginal(
  connection: Connection | undefined,
  session: Session,
  rawHandle: string,
): Promise<string> {
  const createMissingOriginalError = (code: string, options?: ErrorOptions) =>
    new MiddlewareError(code, createUnknownHandleError(rawHandle).message, options);
  const handle = HANDLE_PATTERN.exec(rawHandle.toLowerCase())?.[0];
  if (session.isDeleted || !handle) throw createMissingOriginalError(session.isDeleted ? 'deleted' : 'not_found');
  const cachedOriginal = getCachedOriginal(session, handle);
  if (cachedOriginal && (!connection || connection.circuitBreaker.isOpen())) return cachedOriginal;
  if (!connection) throw new MiddlewareError('closed', 'close() has been called');
  try {
    return await downloadOriginal(connection, session, handle);
  } catch (error) {
    const failure = toMiddlewareError(error, 'recovery_unavailable');
    const { code } = failure;
    if (code === 'deleted') markSessionDeleted(session);
    // `not_found` before the scope's expiry means that the runtime has lost its store, so the cached copy is used.
    if (cachedOriginal && (code === 'not_found' ? Date.now() < session.expiresAt : !ACCESS_DENIED_CODES.has(code)))
      return cachedOriginal;
    throw ['not_found', 'deleted', 'expired'].includes(code)
      ? createMissingOriginalError(code, { cause: failure })
      : failure;
  }
}
