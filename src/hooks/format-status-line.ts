// Claude Code runs the status line after every message, so this module loads neither the store nor `Intl`.
import { getSessionSavingsPath, readSessionSavings } from '../reports/session-savings-file.ts';
import { isRecord } from '../util/is-record.ts';
import { parseRecord } from '../util/parse-record.ts';

const PROMPT_USAGE_FIELDS = ['input_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'];

const formatTokenCount = (count: number) =>
  count >= 999_500
    ? `${Number((count / 1e6).toFixed(1))}M`
    : count >= 1000
      ? `${Math.round(count / 1000)}k`
      : `${count}`;

/** Returns undefined before the session's first response, when `current_usage` is null. */
function formatContext(contextWindow: unknown): string | undefined {
  if (!isRecord(contextWindow) || !isRecord(contextWindow.current_usage)) return undefined;
  const [usage, windowSize] = [contextWindow.current_usage, Number(contextWindow.context_window_size)];
  const tokenCount = PROMPT_USAGE_FIELDS.reduce((sum, field) => sum + (Number(usage[field]) || 0), 0);
  const shareText =
    windowSize > 0 ? ` of ${formatTokenCount(windowSize)} (${Math.round((100 * tokenCount) / windowSize)}%)` : '';
  return `context ${formatTokenCount(tokenCount)}${shareText}`;
}

/** `input` is the JSON that Claude Code passes to a status line command. */
export function formatStatusLine(input: string, home: string): string {
  const payload = parseRecord(input.trim());
  if (!payload) return "caveman: stdin is not Claude Code's status line JSON";
  const path = getSessionSavingsPath(home, payload.session_id);
  const savingsText = (path && readSessionSavings(path)?.text) || 'has seen no request';
  return [formatContext(payload.context_window), `caveman ${savingsText}`].filter(Boolean).join(' · ');
}
