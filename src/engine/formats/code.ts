import type { Format } from '../format.ts';
import { getProtectedRatio } from '../protect/find-protected-lines.ts';
import type { SourceText } from '../source-text.ts';

const MIN_CODE_RATIO = 0.75;
const LIKELY_CODE_RATIO = 0.3;
/** Minified scripts and stylesheets have too few lines for line-based detection. */
const MINIFIED_SYNTAX = /function\(|=>|[;{](?:return|var|let|const)\b|\}[.#][\w-]+\{|;[a-z-]+:[^ ]/g;
const MINIFIED_SAMPLE_CHARS = 4000;

/** Returns true if text of no other format contains so much code that the remaining lines are probably comments. */
export const isLikelyCode = (source: SourceText): boolean =>
  getProtectedRatio(source.protectedMask) >= LIKELY_CODE_RATIO;

/** Source code and numbered file listings pass through unmodified. */
export const codeFormat: Format = {
  name: 'code',
  parse(source) {
    const { text, lines } = source;
    const isMinified =
      text.length / lines.length > 1000 &&
      (text.slice(0, MINIFIED_SAMPLE_CHARS).match(MINIFIED_SYNTAX)?.length ?? 0) > 12;
    return isMinified || text.startsWith('#!') || getProtectedRatio(source.protectedMask) >= MIN_CODE_RATIO
      ? {}
      : undefined;
  },
};
