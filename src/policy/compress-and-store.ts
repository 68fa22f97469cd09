// Compresses one text outside any conversation: for hooks, `shrink`, `compress` and the MCP tools.

import type { ProtectRules } from '../config/protect-settings.ts';
import type { Compressed, CompressOptions } from '../engine/types.ts';
import { saveOriginal } from '../store/originals.ts';
import { StoreFullError } from '../store/quota.ts';
import { OPERATOR_OWNER, type Store } from '../store/store.ts';
import { classifyCall } from './classify-call.ts';
import { type CompressionJob, compressToolResult, createPassthroughResult } from './compress-tool-result.ts';
import type { ToolCallEntry } from './conversation.ts';
import { formatCommandMarker, formatToolMarker, generateHandle } from './marker.ts';
import { ProtectionMatcher } from './protection/protection-matcher.ts';

export interface CompressAndStoreOptions extends Omit<CompressOptions, 'marker'> {
  /** How the marker says to retrieve the original. */
  via: 'tool' | 'command';
  /** The tool call that produced the text, so that file reads stay verbatim. */
  call?: Pick<ToolCallEntry, 'name' | 'input'>;
  protectRules: ProtectRules;
  /** The working directory of `call`. */
  cwd?: string;
  /** The file that the text was read from. */
  path?: string;
  /** Replaces `compressToolResult`. */
  compressor?(job: CompressionJob): Compressed | Promise<Compressed>;
}

export interface CompressAndStoreResult extends Compressed {
  /** Present when text was omitted. */
  handle?: string;
  /** The error that prevented storing the original: a `StoreFullError`, or any other store error. */
  storeFailure?: unknown;
}

/**
 * Compresses `text`, and stores the original if anything is omitted. Never rejects because of the store: if it is full
 * the compression is lossless, and if it fails the text passes through.
 */
export async function compressAndStore(
  store: Store,
  text: string,
  options: CompressAndStoreOptions,
): Promise<CompressAndStoreResult> {
  const { via, call, protectRules, cwd, path, compressor = compressToolResult, ...engineOptions } = options;
  if (new ProtectionMatcher(protectRules, cwd).matchOutput(text, call ?? { name: '', input: { path } }))
    return createPassthroughResult(text);
  const classification = call && classifyCall(call);
  const handle = generateHandle();
  const job = {
    ...engineOptions,
    text,
    classification,
    marker: (via === 'tool' ? formatToolMarker : formatCommandMarker)(handle),
  };
  if (classification?.isRetrieveCall) return createPassthroughResult(text);

  const { omissions, ...compressed } = await compressor(job);
  if (!compressed.lossy) return compressed;
  try {
    await saveOriginal(store, OPERATOR_OWNER, { handle, text, kind: 'only' });
    return { ...compressed, handle };
  } catch (storeFailure) {
    const fallback =
      storeFailure instanceof StoreFullError
        ? compressToolResult({ ...job, type: undefined, lossy: false })
        : createPassthroughResult(text);
    return { ...fallback, storeFailure };
  }
}
