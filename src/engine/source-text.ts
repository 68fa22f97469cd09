import { findProtectedLines } from './protect/find-protected-lines.ts';

const SAMPLE_LINES = 80;
const GOLDEN_RATIO = 1.618034;
/** Lines are classified by their first characters only, which bounds the running time of every regex. */
const LINE_PREFIX_CHARS = 400;
/** Agents read, and often edit, documents and configuration files below this size line by line. */
export const SMALL_FILE_CHARS = 16 * 1024;

export const getLinePrefix = (line: string): string =>
  line.length > LINE_PREFIX_CHARS ? line.slice(0, LINE_PREFIX_CHARS) : line;

/** Returns up to `count` items spread over `items`. The steps are irregular to avoid aliasing with periodic data. */
export function sampleEvenly<T>(items: T[], count: number): T[] {
  if (items.length <= count) return items;
  const step = items.length / count;
  return Array.from(
    { length: count },
    (_, index) => items[Math.floor((index + ((index * GOLDEN_RATIO) % 1)) * step)] as T,
  );
}

/** A text with lazily computed, memoized views that several formats share. */
export class SourceText {
  readonly text: string;
  /** The arguments of the call that produced the text. */
  readonly callArguments: string;
  /** Whether the text is the content of a string inside another text. */
  readonly isNested: boolean;
  #lines?: string[];
  #sampleLines?: string[];
  #protectedMask?: Uint8Array;

  constructor(text: string, callArguments = '', isNested = false) {
    this.text = text;
    this.callArguments = callArguments;
    this.isNested = isNested;
  }

  get lines(): string[] {
    this.#lines ??= this.text.split('\n');
    return this.#lines;
  }

  /** The prefixes of non-blank lines sampled from the entire text. */
  get sampleLines(): string[] {
    this.#sampleLines ??= sampleEvenly(this.lines, SAMPLE_LINES)
      .map((line) => getLinePrefix(line).trimEnd())
      .filter(Boolean);
    return this.#sampleLines;
  }

  /** 1 for each line that must reach the model verbatim. */
  get protectedMask(): Uint8Array {
    this.#protectedMask ??= findProtectedLines(this.lines.map(getLinePrefix));
    return this.#protectedMask;
  }

  /** Returns a copy of this text in which `mask` marks the protected lines. */
  withProtectedMask(mask: Uint8Array): SourceText {
    const copy = new SourceText(this.text, this.callArguments, this.isNested);
    copy.#protectedMask = mask;
    return copy;
  }

  get isSmall(): boolean {
    return this.text.length < SMALL_FILE_CHARS;
  }

  /** Returns the fraction of `sampleLines` that match `pattern`. */
  getMatchRatio(pattern: Pick<RegExp, 'test'>): number {
    let matchCount = 0;
    for (const line of this.sampleLines) if (pattern.test(line)) matchCount++;
    return matchCount / (this.sampleLines.length || 1);
  }
}
