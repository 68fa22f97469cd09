// Decides whether a shell command succeeded. The exit code is authoritative unless a pipe or a later step masks it.
import { isExitCodeMasked, READ_ONLY_CALL } from './call-identity.ts';
import { isErrorMessage, isFailedTestOrDiagnostic, splitOutputLines } from './failure-signature.ts';
import type { ToolResult } from './tool-result.ts';

export type Outcome = 'success' | 'failure' | 'unknown';

const FAILURE_SUMMARY =
  /(?<![\w.])[1-9]\d* (?:tests? )?(?:fail(?:ed|ing|ures?)?|errors?|issues?)(?:$|[^ \w]| (?:in|found|generated)\b| +[\d|(])|^\W{0,4}(?:fail [1-9]|FAIL(?:ED)?\b|Failed: )|BUILD FAIL|\b(?:task|run) failed|exited with code [1-9]|^make.*\*\*\*/;
const SUCCESS_SUMMARY =
  /(?<![\w.])[1-9]\d* (?:tests? )?pass(?:ed|ing)?\b|\b0 (?:fail(?:ed|ures)?|errors|issues)\b|^\W{0,4}(?:ok\s|OK$|PASS$|fail 0)|\b(\d+) successful, \1 total|BUILD SUCCESS|All checks passed|[Cc]ompiled successfully|^Success|^added \d+ package/;
/** The agent did not run the command, or returned before it exited. */
const NOT_COMPLETED =
  /^(?:Command (?:running in background|timed out)|Process running with session ID|<tool_use_error>|The user doesn't want|Permission (?:for|to) )/m;

/** Returns true if a filter in `command` may have removed the end of the output, where a runner prints its summary. */
function isOutputFiltered(command: string, lineCount: number): boolean {
  const headLimit = /\| ?head(?: -n)? ?-?(\d*)/.exec(command);
  return (
    /\| ?(?:e?grep|rg|sed|awk|wc)\b|> ?\/dev\/null/.test(command) ||
    (headLimit !== null && lineCount >= Number(headLimit[1] || 10))
  );
}

/** `call` is the identity of `command`. Returns 'unknown' unless the exit code or the output is conclusive. */
export function getCommandOutcome(command: string, call: string, { output, exitCode, isError }: ToolResult): Outcome {
  if (NOT_COMPLETED.test(output)) return 'unknown';
  const hasErrorStatus = isError || Boolean(exitCode);
  if (READ_ONLY_CALL.test(call) && !hasErrorStatus) return 'unknown';
  const lines = splitOutputLines(output.trim());
  if (READ_ONLY_CALL.test(call)) return exitCode !== 1 || lines.some(isErrorMessage) ? 'failure' : 'unknown';
  if (hasErrorStatus) return 'failure';
  // The prefilter saves most calls the compilation of the pattern.
  const hasFailureSummary =
    /fail|error|issue|exited|\*{3}/i.test(output) && lines.some((line) => FAILURE_SUMMARY.test(line));
  if (exitCode === 0 && !isExitCodeMasked(command)) return hasFailureSummary ? 'unknown' : 'success';
  if (hasFailureSummary) return 'failure';
  // A passing test may log an error, so a summary takes precedence over error messages.
  const hasSuccessSummary = lines.some((line) => SUCCESS_SUMMARY.test(line));
  if (lines.some(isFailedTestOrDiagnostic)) return hasSuccessSummary ? 'unknown' : 'failure';
  if (!hasSuccessSummary && lines.some(isErrorMessage)) return 'failure';
  const isSilent = output.trim() === '' && exitCode === 0 && command.includes('2>&1');
  return (hasSuccessSummary || isSilent) && !isOutputFiltered(command, lines.length) ? 'success' : 'unknown';
}
