// A state machine over UTF-8 bytes that splits text like the o200k pre-tokenizer and assigns each byte a token cost
// that depends on the preceding run of bytes.
import { assertString } from './engine-error.ts';

/** Cost per byte in tokens, fitted to o200k token counts of code, prose, logs and data. */
const TOKEN_COSTS = {
  word: 0.77,
  wordAfterPunctuation: 0.19,
  letter: 0.04,
  longWordLetter: 0.29,
  unspacedLetter: 0.01,
  longUnspacedLetter: 0.27,
  capital: 0.19,
  hashStart: 0.96,
  hashLetter: 0.65,
  digits: 1,
  spaceBeforeDigit: 1,
  indent: 1,
  afterTab: 1.05,
  lineBreak: 1,
  lineBreakAfterPunctuation: 0,
  punctuation: 1.07,
  nextPunctuation: 0,
  longRunPunctuation: 0.3,
  backslash: 0.3,
  separator: 0.05,
  accented: 0.9,
  alphabetic: 0.3,
  indic: 0.41,
  symbol: 1.23,
  nextSymbol: 0.12,
  ideograph: 0.72,
  astral: 2,
};

// Byte classes. The first nine are also run classes; the four constants on the last line are run classes only.
const [LINE_BREAK, SPACE, TAB, LOWER, UPPER, DIGIT, PUNCTUATION, SEPARATOR, SYMBOL] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
const [ACCENTED, ALPHABETIC, INDIC, IDEOGRAPH, ASTRAL, CONTINUATION, BACKSLASH] = [9, 10, 11, 12, 13, 14, 15];
const [UNSPACED_WORD, HASH, SPACED_PUNCTUATION, SPACED_UPPER] = [9, 10, 11, 12];
const ASCII_CLASS_PATTERNS = [/[\r\n]/, / /, /\t/, /[a-z]/, /[A-Z]/, /\d/, /[^-=_*#.~+]/, /./];
const BYTE_CLASS_COUNT = 16;
const MAX_RUN_LENGTH = 7;
const BUFFER_BYTES = 1 << 16;

function classifyByte(byte: number): number {
  if (byte === 0x5c) return BACKSLASH;
  if (byte < 0x80) return ASCII_CLASS_PATTERNS.findIndex((pattern) => pattern.test(String.fromCharCode(byte)));
  if (byte < 0xc0) return CONTINUATION;
  if (byte < 0xe0) return byte < 0xca ? ACCENTED : ALPHABETIC;
  if (byte < 0xe3) return byte < 0xe2 ? INDIC : SYMBOL;
  return byte < 0xf0 ? IDEOGRAPH : ASTRAL;
}

/** Returns the run class and run length after one more byte of `byteClass`, and the token cost of that byte. */
function computeTransition(runClass: number, length: number, byteClass: number): [number, number, number] {
  const nextLength = Math.min(length + 1, MAX_RUN_LENGTH);
  const isInPunctuation = runClass === PUNCTUATION || runClass === SEPARATOR || runClass === SPACED_PUNCTUATION;
  const isInCapitals = runClass === UPPER || runClass === SPACED_UPPER;
  const tabCost = runClass === TAB && length === 1 ? TOKEN_COSTS.afterTab : 0;
  if (byteClass === CONTINUATION) return [runClass, length, 0];
  if (byteClass === BACKSLASH)
    return [
      PUNCTUATION,
      isInPunctuation ? nextLength : 1,
      TOKEN_COSTS.backslash + (isInPunctuation ? TOKEN_COSTS.longRunPunctuation : TOKEN_COSTS.punctuation),
    ];
  if (byteClass === LINE_BREAK)
    return [
      LINE_BREAK,
      1,
      runClass === LINE_BREAK ? 0 : isInPunctuation ? TOKEN_COSTS.lineBreakAfterPunctuation : TOKEN_COSTS.lineBreak,
    ];
  if (byteClass === SPACE || byteClass === TAB) {
    const continuesWhitespace = runClass === SPACE || runClass === TAB;
    return [
      byteClass,
      continuesWhitespace ? nextLength : 1,
      continuesWhitespace && length === 1 ? TOKEN_COSTS.indent : 0,
    ];
  }
  if (byteClass === DIGIT) {
    if (runClass === DIGIT) return [DIGIT, (length % 3) + 1, length === 3 ? TOKEN_COSTS.digits : 0];
    return [DIGIT, 1, TOKEN_COSTS.digits + (runClass === SPACE || runClass === TAB ? TOKEN_COSTS.spaceBeforeDigit : 0)];
  }
  if (byteClass === LOWER || byteClass === UPPER) {
    // Letters that directly follow digits are priced as a hash, not as a word.
    if (runClass === DIGIT || runClass === HASH)
      return [HASH, 1, runClass === DIGIT ? TOKEN_COSTS.hashStart : TOKEN_COSTS.hashLetter];
    if (isInCapitals && (byteClass === UPPER || length > 1))
      return [byteClass === UPPER ? runClass : UNSPACED_WORD, nextLength, TOKEN_COSTS.capital];
    if (isInCapitals) return [runClass === UPPER ? UNSPACED_WORD : LOWER, 2, TOKEN_COSTS.letter];
    if (byteClass === LOWER && runClass === LOWER)
      return [runClass, nextLength, length < MAX_RUN_LENGTH ? TOKEN_COSTS.letter : TOKEN_COSTS.longWordLetter];
    if (byteClass === LOWER && runClass === UNSPACED_WORD)
      return [runClass, nextLength, length < 5 ? TOKEN_COSTS.unspacedLetter : TOKEN_COSTS.longUnspacedLetter];
    const followsPunctuation = (runClass === PUNCTUATION || runClass === SEPARATOR) && length === 1;
    const nextRunClass =
      byteClass === UPPER ? (runClass === SPACE ? SPACED_UPPER : UPPER) : runClass === SPACE ? LOWER : UNSPACED_WORD;
    return [nextRunClass, 1, tabCost + (followsPunctuation ? TOKEN_COSTS.wordAfterPunctuation : TOKEN_COSTS.word)];
  }
  if (byteClass === PUNCTUATION || byteClass === SEPARATOR) {
    if (!isInPunctuation)
      return [runClass === SPACE ? SPACED_PUNCTUATION : byteClass, 1, tabCost + TOKEN_COSTS.punctuation];
    return [
      byteClass,
      nextLength,
      length < 3
        ? TOKEN_COSTS.nextPunctuation
        : byteClass === SEPARATOR && runClass === SEPARATOR
          ? TOKEN_COSTS.separator
          : TOKEN_COSTS.longRunPunctuation,
    ];
  }
  if (byteClass === SYMBOL) return [SYMBOL, 1, runClass === SYMBOL ? TOKEN_COSTS.nextSymbol : TOKEN_COSTS.symbol];
  if (byteClass === ACCENTED) return [runClass === LOWER ? runClass : UNSPACED_WORD, 1, TOKEN_COSTS.accented];
  return [
    UNSPACED_WORD,
    1,
    [TOKEN_COSTS.alphabetic, TOKEN_COSTS.indic, TOKEN_COSTS.ideograph, TOKEN_COSTS.astral][byteClass - ALPHABETIC] ?? 0,
  ];
}

function buildStateMachine() {
  const size = (SPACED_UPPER + 1) * (MAX_RUN_LENGTH + 1) * BYTE_CLASS_COUNT;
  const [nextStates, costs] = [new Uint16Array(size), new Uint16Array(size)];
  for (let index = 0; index < size; index++) {
    const state = Math.floor(index / BYTE_CLASS_COUNT);
    const [runClass, length, cost] = computeTransition(
      Math.floor(state / (MAX_RUN_LENGTH + 1)),
      state % (MAX_RUN_LENGTH + 1),
      index % BYTE_CLASS_COUNT,
    );
    nextStates[index] = (runClass * (MAX_RUN_LENGTH + 1) + length) * BYTE_CLASS_COUNT;
    costs[index] = Math.round(cost * 100);
  }
  const byteClasses = Uint8Array.from({ length: 256 }, (_, byte) => classifyByte(byte));
  return { nextStates, costs, byteClasses, bytes: new Uint8Array(BUFFER_BYTES), encoder: new TextEncoder() };
}

let stateMachine: ReturnType<typeof buildStateMachine> | undefined;

/**
 * Estimates a token count in linear time, without loading a tokenizer.
 *
 * @param text - The text to measure.
 * @returns The approximate number of o200k tokens, as an integer.
 * @throws {EngineError} `invalid_argument` if `text` is not a string.
 */
export function estimateTokens(text: string): number {
  assertString(text, 'text');
  stateMachine ??= buildStateMachine();
  const { nextStates, costs, byteClasses, bytes, encoder } = stateMachine;
  let costHundredths = 0;
  let state = 0;
  for (let offset = 0; offset < text.length;) {
    const { read, written } = encoder.encodeInto(offset > 0 ? text.slice(offset) : text, bytes);
    for (let index = 0; index < written; index++) {
      const transitionIndex = state + (byteClasses[bytes[index] as number] as number);
      costHundredths += costs[transitionIndex] as number;
      state = nextStates[transitionIndex] as number;
    }
    offset += read;
  }
  // No token exceeds 128 characters, which gives a lower bound even for a run of spaces.
  return Math.ceil(Math.max(costHundredths / 100, text.length / 128));
}
