// Groups a history into turns, and the turns between two compactions into a context window. Only one window is in
// memory at a time.
import type { Entry } from '../../policy/conversation.ts';
import type { HistoryEvent, HistoryRequest, SessionMetadata } from './history.ts';

/** About the size of the largest context window. A history that exceeds it was truncated without a compaction event. */
const MAX_WINDOW_CHARS = 4_000_000;
const ENTRY_OVERHEAD_CHARS = 100;

export interface Turn {
  /** The user messages and tool results that are new in this turn's request. */
  inputs: Entry[];
  /** The model's reply. */
  outputs: Entry[];
  request?: HistoryRequest;
}

export interface ContextWindow extends SessionMetadata {
  turns: Turn[];
}

export type SkippedLineCounts = Record<'torn' | 'unknown', number>;

/** Returns a call's `input` as the text that the model generated. */
export const serializeCallInput = (input: unknown): string =>
  typeof input === 'string' ? input : (JSON.stringify(input) ?? '');

/**
 * Reading stops as soon as `shouldIncludeDirectory` returns false for the session's `cwd`. Skipped lines are counted in
 * `skipped`.
 */
export async function* readContextWindows(
  events: AsyncIterable<HistoryEvent> | Iterable<HistoryEvent>,
  skipped: SkippedLineCounts,
  shouldIncludeDirectory = (_cwd: string) => true,
): AsyncGenerator<ContextWindow> {
  let metadata: SessionMetadata = {};
  let [turns, inputs, charCount]: [Turn[], Entry[], number] = [[], [], 0];

  for await (const event of events) {
    const lastTurn = turns.at(-1);
    if (event.kind === 'horizon' || (event.kind === 'reply' && charCount > MAX_WINDOW_CHARS)) {
      if (lastTurn) yield { ...metadata, turns };
      [turns, inputs, charCount] = [[], [], 0];
    }
    if (event.kind === 'skipped') skipped[event.reason]++;
    else if (event.kind === 'session') {
      metadata = { ...metadata, ...event.metadata };
      if (metadata.cwd && !shouldIncludeDirectory(metadata.cwd)) return;
    } else if (event.kind === 'reply') turns.push({ inputs: inputs.splice(0), outputs: [] });
    else if (event.kind === 'request') Object.assign(lastTurn ?? {}, { request: event });
    else if (event.kind !== 'horizon') {
      charCount += ENTRY_OVERHEAD_CHARS + (event.kind === 'call' ? serializeCallInput(event.input) : event.text).length;
      if (charCount > 2 * MAX_WINDOW_CHARS) continue;
      if (event.kind === 'assistant' || event.kind === 'call') lastTurn?.outputs.push(event);
      else inputs.push(event);
    }
  }
  if (turns.length > 0) yield { ...metadata, turns };
}
