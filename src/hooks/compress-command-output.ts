// Compresses the output of a shell command, for the hook and for `caveman shrink`.
import type { Settings } from '../config/settings.ts';
import { FAILURE } from '../engine/select/chunk.ts';
import { classifySeverities } from '../engine/select/severity.ts';
import { type CompressAndStoreResult, compressAndStore } from '../policy/compress-and-store.ts';
import { type CompressionJob, compressToolResult } from '../policy/compress-tool-result.ts';
import { validateTransformNames } from '../policy/transforms.ts';
import { openStore, type StoreTimeouts } from '../store/open-store.ts';

export interface CommandOutput {
  text: string;
  command?: string;
  /** The working directory of `command`. */
  cwd?: string;
  /** True if the command is known to have failed. */
  failed?: boolean;
}

/**
 * Falls back to lossless compression if the lossy text contains no failure line, because it could be mistaken for a
 * success.
 */
function compressFailedOutput(job: CompressionJob) {
  const compressed = compressToolResult(job);
  const showsFailure = classifySeverities(compressed.text.split('\n')).includes(FAILURE);
  return compressed.lossy && !showsFailure ? compressToolResult({ ...job, lossy: false }) : compressed;
}

export async function compressCommandOutput(
  { text, command, cwd = process.cwd(), failed }: CommandOutput,
  settings: Settings,
  storeTimeouts?: StoreTimeouts,
): Promise<CompressAndStoreResult> {
  validateTransformNames(settings.disabledTransforms);
  await using store = await openStore(settings, storeTimeouts);
  return await compressAndStore(store, text, {
    via: 'command',
    call: command ? { name: 'Bash', input: { command } } : undefined,
    protectRules: settings,
    cwd,
    query: { call: command },
    disabled: settings.disabledTransforms,
    compressor: failed ? compressFailedOutput : compressToolResult,
  });
}
