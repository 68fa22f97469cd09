import { readFileTail } from './read-file-tail.ts';

const TAIL_BYTES = 128 * 1024;

/**
 * Reads the exit code of `callId` from the tail of the session transcript, because Codex omits it from hook payloads.
 */
export function readCodexExitCode(transcriptPath: string, callId: string): number | undefined {
  try {
    const tail = readFileTail(transcriptPath, TAIL_BYTES);
    const callOffset = tail.lastIndexOf(`"id":${JSON.stringify(callId)}`);
    const code = callOffset >= 0 && /^[^\n]*?,"exit_code":(-?\d+)/.exec(tail.toString('latin1', callOffset))?.[1];
    return code ? Number(code) : undefined;
  } catch {
    // The caller falls back to detecting failure from the output text.
    return undefined;
  }
}
