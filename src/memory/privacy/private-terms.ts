// An agent repeats private text without its tags, and a password without its label. To redact such a repetition, a
// session keeps short hashes of the words and word sequences that were withheld from it, never the words themselves.
import { isStopWord } from '../search/stop-words.ts';
import { computeDigest } from '../store/compute-digest.ts';
import { REDACTED } from './redacted.ts';

/** 24 bits: accidental matches are rare, and a hash has too many preimages to identify a strong password. */
const HASH_RANGE = 2 ** 24;
const MAX_SCANNED_CHARS = 100_000;
/** Above this many withheld words, an ordinary word is redacted only next to a word that it was adjacent to. */
const MAX_SHORT_SPAN_WORDS = 12;
const MAX_SECRET_TERMS = 6;
const MIN_WORD_CHARS = 3;
const MAX_TERM_WORDS = 3;
const MAX_LABELLED_LINES = 50;
const ATTACHED_PREFIX_LENGTHS: Record<string, number> = { '-': 1, '\\': 1, '%': 2 };
/** A configuration line that assigns a literal with a digit to a secret's name. */
const LABELLED_SECRET = /(?:passw(?:or)?d|secret|api_?key)["']? ?[:=] ?["']?(?=[^\s\d]{0,64}\d)[^\s.(]{7,200}(?!\S)/gi;

/** A run of letters and digits, or one character of a script that is written without spaces. */
const WORD = /[\u0e01-\u0eff\u3040-\u9fff]|[a-zA-Z\d\u00c0-\u0dff\u1e00-\u1fff\uac00-\ud7af]+/g;
const DISTINCTIVE_WORD = /[A-Z\d]|.{9}/;
/** Letters and digits, unless they form a commit hash. */
const PASSWORD_LIKE_VALUE = /^(?!(?:[\da-f]{7,8}|[\da-f]{40})$)(?=.*\d)(?=.*[a-z]).{7,200}$/i;

export type PrivateTerms = Set<number>;

const hashTerm = (term: string) => computeDigest(term.toLowerCase()) % HASH_RANGE;
const splitWords = (text: string): string[] => text.slice(0, MAX_SCANNED_CHARS).match(WORD) ?? [];
const isSignificant = (word: string) => !isStopWord(word.toLowerCase());

/** Adds the terms of `originalText` that `publicText`, its sanitized form, does not contain. */
export function addWithheldTerms(terms: PrivateTerms, originalText: string, publicText: string): void {
  const publicWords = new Set(splitWords(`private ${publicText}`.toLowerCase()));
  const isWithheld = (word: string) => isSignificant(word) && !publicWords.has(word.toLowerCase());
  const words = splitWords(originalText);
  const isShortSpan = words.filter(isWithheld).length <= MAX_SHORT_SPAN_WORDS;
  for (const [index, word] of words.entries()) {
    const nextWord = words[index + 1] ?? '';
    const isOwnTerm = (candidate: string) =>
      candidate.length >= MIN_WORD_CHARS && (isShortSpan || DISTINCTIVE_WORD.test(candidate));
    if (isWithheld(word) && isOwnTerm(word)) terms.add(hashTerm(word));
    if (nextWord && [word, nextWord].some((candidate) => isWithheld(candidate) && !isOwnTerm(candidate)))
      terms.add(hashTerm(`${word} ${nextWord}`));
  }
}

/** A value of several words, such as `git-sync-pr-71`, is matched by its n-grams, so that `git-sync` stays usable alone. */
function addValueTerms(terms: PrivateTerms, value: string): void {
  const words = value.length >= MIN_WORD_CHARS ? splitWords(value) : [];
  const wordCount = Math.min(words.length, MAX_TERM_WORDS);
  for (const index of words.keys())
    if (index + wordCount <= words.length) terms.add(hashTerm(words.slice(index, index + wordCount).join(' ')));
}

/** Adds the values in `text` that may be passwords, unless they occur in `publicText`. */
export function addPasswordLikeTerms(terms: PrivateTerms, text: string, publicText = ''): void {
  const values = text.slice(0, MAX_SCANNED_CHARS).match(/[^\s"'=:,@/]+/g) ?? [];
  for (const value of values.filter((value) => values.length === 1 || PASSWORD_LIKE_VALUE.test(value)))
    if (!publicText.includes(value)) addValueTerms(terms, value);
}

/** Adds the labelled passwords in a tool's `output`, which the agent may repeat without their labels. */
export function addLabelledSecretTerms(terms: PrivateTerms, output: string): void {
  for (const [assignment] of output.slice(0, MAX_SCANNED_CHARS).matchAll(LABELLED_SECRET).take(MAX_LABELLED_LINES))
    addPasswordLikeTerms(terms, assignment);
}

/**
 * Adds the secrets that pattern rules removed from `text`. A false match can remove a whole URL or line, so beyond a few
 * words only the values that look like passwords are added.
 */
export function addRedactedTerms(terms: PrivateTerms, text: string, sanitizedText: string): void {
  const redactedTerms: PrivateTerms = new Set();
  addWithheldTerms(redactedTerms, text, sanitizedText);
  if (redactedTerms.size <= MAX_SECRET_TERMS) for (const term of redactedTerms) terms.add(term);
  else addPasswordLikeTerms(terms, text, sanitizedText);
}

export function redactPrivateTerms(text: string, terms: PrivateTerms): string {
  if (terms.size === 0) return text;
  const matches = [...text.matchAll(WORD)];
  const privateIndexes = new Set<number>();
  for (const [index, { 0: word, index: start }] of matches.entries()) {
    const nextWords = matches.slice(index + 1, index + MAX_TERM_WORDS).map(([nextWord]) => nextWord);
    // An option letter or an escape sequence may be attached to a word: `-pWORD`, `\nWORD` or `%20WORD`.
    for (const firstWord of new Set([word, word.slice(ATTACHED_PREFIX_LENGTHS[text[start - 1] ?? ''])]))
      for (let nextCount = 0; nextCount <= nextWords.length; nextCount++)
        if (terms.has(hashTerm([firstWord, ...nextWords.slice(0, nextCount)].join(' '))))
          for (let distance = 0; distance <= nextCount; distance++) privateIndexes.add(index + distance);
  }
  let [redacted, offset, lastPrivateIndex] = ['', 0, -2];
  for (const [index, { 0: word, index: start }] of matches.entries()) {
    if (word === 'redacted' || !privateIndexes.has(index)) continue;
    const gap = text.slice(offset, start);
    if (lastPrivateIndex !== index - 1 || /\n|\s\S/.test(gap)) redacted += gap + REDACTED;
    [offset, lastPrivateIndex] = [start + word.length, index];
  }
  return redacted + text.slice(offset);
}
