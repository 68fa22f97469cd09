import { splitCamelCase, UNSPACED_SCRIPT } from './index-text.ts';
import { isStopWord } from './stop-words.ts';

const MAX_QUERY_CHARS = 4000;
const MAX_TERMS = 64;

const WORD = /[\p{L}\p{N}\p{M}]+/gu;
/** A word, or words joined as in a path, a name or a version. */
const COMPOUND = /[\p{L}\p{N}\p{M}]+(?:[._/\\:@-]{1,3}[\p{L}\p{N}\p{M}]+)*/gu;
const UNSPACED_RUN = new RegExp(`${UNSPACED_SCRIPT.source}+`, 'gu');

/** Returns the character bigrams of `run`, which match unspaced scripts without a dictionary. */
function getBigrams(run: string): string[] {
  const characters = [...run];
  return characters.length === 1
    ? characters
    : characters.slice(1).map((next, index) => `${characters[index]} ${next}`);
}

/**
 * Extracts the words and phrases of `query`, all of them optional matches. Terms contain only letters, digits and
 * spaces, so they cannot be parsed as FTS5 syntax. A path or identifier also yields a phrase, which ranks its exact
 * match first.
 */
export function extractQueryTerms(query: string): string[] {
  const text = query.slice(0, MAX_QUERY_CHARS).normalize('NFKC');
  const spacedTerms = (text.replaceAll(UNSPACED_RUN, ' ').match(COMPOUND) ?? []).flatMap((compound) => {
    const words = compound.match(WORD) ?? [];
    return [words.join(' '), ...words, ...words.map((word) => splitCamelCase(word).join(' '))];
  });
  const allTerms = [
    ...new Set(
      [...spacedTerms, ...(text.match(UNSPACED_RUN) ?? []).flatMap(getBigrams)].map((term) => term.toLowerCase()),
    ),
  ];
  const significantTerms = allTerms.filter((term) => !isStopWord(term));
  return (significantTerms.length > 0 ? significantTerms : allTerms).slice(0, MAX_TERMS);
}
