// Returns one page of an original, or the passages that match a query.

import type { Principal } from '../../auth/identity.ts';
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import { searchPassages } from '../../policy/search-passages.ts';
import { readOriginal } from '../../store/originals.ts';
import { findScope, renewScope } from '../../store/scopes.ts';
import { findKeyByHandle } from '../../store/scopes-records.ts';
import { enqueueMiddlewareUsage } from '../../store/scopes-usage.ts';
import { sanitizeLabel } from '../../store/store.ts';
import type { RetrieveRequest } from '../protocol.ts';
import { computeSha256, MAX_PAGE_BYTES } from './capabilities.ts';
import { getSourceId } from './parse-segments.ts';
import { createProtocolError } from './protocol-error.ts';
import { assertScopeActive, computeScopeKey, type Runtime } from './runtime.ts';

/** The maximum length of one UTF-8 character. */
const MIN_PAGE_BYTES = 4;

const isContinuationByte = (bytes: Buffer, index: number) => ((bytes[index] ?? 0) & 0xc0) === 0x80;

function sliceUtf8(bytes: Buffer, offset: number, limit: number): Buffer {
  let end = Math.min(bytes.length, offset + limit);
  while (isContinuationByte(bytes, end)) end--;
  return bytes.subarray(offset, end);
}

export async function retrieveOriginal(
  runtime: Runtime,
  request: RetrieveRequest,
  principal: Principal,
  maxPageBytes = MAX_PAGE_BYTES,
) {
  const { store } = runtime;
  const { handle } = request;
  const [offset, limit, query] = [request.offset ?? 0, request.limit || maxPageBytes, request.query?.trim()];
  if (offset < 0 || limit < MIN_PAGE_BYTES || limit > maxPageBytes) {
    throw createProtocolError(
      'invalid_range',
      `offset must be 0 or more, and limit must be 0 or between ${MIN_PAGE_BYTES} and ${maxPageBytes}`,
    );
  }
  const scope = await findScope(store, computeScopeKey(principal, request.scope));
  assertScopeActive(runtime, scope);
  const original = scope && (await readOriginal(store, scope.owner, sanitizeLabel(handle)));
  if (!scope || original === undefined) throw createProtocolError('not_found');

  const bytes = Buffer.from(original);
  if (offset > bytes.length || isContinuationByte(bytes, offset)) {
    throw createProtocolError('invalid_range', 'offset is past the end of the original or inside a UTF-8 character');
  }
  const page = query
    ? sliceUtf8(Buffer.from(searchPassages(original, query, limit)), 0, limit)
    : sliceUtf8(bytes, offset, limit);
  const end = offset + page.length;
  const decisionKey = await findKeyByHandle(store, scope.owner, handle);
  // The original has already been read, so a failure to renew the scope does not fail the request.
  await renewScope(store, scope, runtime.retention).catch(runtime.onFailure);
  const text = page.toString();
  enqueueMiddlewareUsage(store, principal.name, request.scope.namespace, {
    retrieves: Number(offset === 0),
    retrievedTokens: request.metered === false ? 0 : estimateTokens(text),
  });
  return {
    handle,
    source_id: getSourceId(decisionKey ?? ''),
    text,
    original_sha256: computeSha256(bytes),
    total_bytes: bytes.length,
    offset,
    ...(query
      ? { kind: 'excerpt', complete: false, next_offset: 0 }
      : {
          kind: 'original_page',
          complete: page.length === bytes.length,
          next_offset: end < bytes.length ? end : null,
        }),
  };
}
