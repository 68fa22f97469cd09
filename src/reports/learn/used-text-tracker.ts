// Tracks the identifiers and lines from tool results that the agent later used, and that no earlier message contained.
// A replay has no model, so this is how it infers that a compressed result would have been retrieved.
import { parseListing } from '../../engine/line-numbers.ts';
import { getCallMetadata } from '../../policy/call-metadata.ts';
import type { Entry } from '../../policy/conversation.ts';

const MIN_LINE_CHARS = 20;
const TOKEN = /\w[\w.-]{3,200}\w/g;
/** Matches an identifier, a number or a file name, but not a natural-language word. */
const IDENTIFIER_LIKE = /[\d_.]|[a-z][A-Z]/;
/** A listing may group paths by directory, so a path is matched by its segments and not as a line. */
const BARE_PATH = /^[^\s/]*\/\S*$/;
const GREP_LINE_PREFIX = /^(?:[^\s:]{1,300}:)?\d{1,9}[:-]/;

export interface UsedText<Source> {
  text: string;
  /** The latest result that contained `text`. */
  source: Source;
}

const extractIdentifiers = (text: string) => (text.match(TOKEN) ?? []).filter((token) => IDENTIFIER_LIKE.test(token));

const selectQuotableLines = (lines: string[]) =>
  lines.map((line) => line.trim()).filter((line) => line.length >= MIN_LINE_CHARS && !BARE_PATH.test(line));

const getEntryTexts = (entry: Entry): string[] =>
  entry.kind === 'call' ? getCallMetadata(entry).argumentStrings : entry.kind === 'horizon' ? [] : [entry.text];

export const containsSubstring = (texts: string[], substring: string): boolean =>
  texts.findLast((text) => text.includes(substring)) !== undefined;

export class UsedTextTracker<Source> {
  readonly #messageTexts: string[] = [];
  readonly #sourcesByText = new Map<string, Source>();

  /** Records an entry that the user or the model wrote. */
  addMessage(entry: Entry): void {
    for (const text of getEntryTexts(entry)) this.#messageTexts.push(text);
  }

  /** Indexes `text`, the original of the tool result `source`. */
  addResult(source: Source, text: string): void {
    const lines = parseListing(text).contents.map((line) => line.replace(GREP_LINE_PREFIX, ''));
    for (const substring of extractIdentifiers(text)) this.#sourcesByText.set(substring, source);
    for (const substring of selectQuotableLines(lines)) this.#sourcesByText.set(substring, source);
  }

  /**
   * Returns the indexed text that `reply` uses and no earlier message contains. Removes each match from the index, and
   * records `reply`.
   */
  consumeUsedText(reply: Entry[]): UsedText<Source>[] {
    const usedTexts: UsedText<Source>[] = [];
    for (const entry of this.#sourcesByText.size > 0 ? reply : []) {
      const text = getEntryTexts(entry).join('\n');
      for (const substring of extractIdentifiers(text).concat(
        entry.kind === 'call' ? selectQuotableLines(text.split('\n')) : [],
      )) {
        const source = this.#sourcesByText.get(substring);
        if (source === undefined) continue;
        this.#sourcesByText.delete(substring);
        if (!containsSubstring(this.#messageTexts, substring)) usedTexts.push({ text: substring, source });
      }
    }
    for (const entry of reply) this.addMessage(entry);
    return usedTexts;
  }
}
