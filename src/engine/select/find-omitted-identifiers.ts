import type { Chunk } from './chunk.ts';
import { foldCase, type Term } from './parse-query.ts';
import { takeWithinChars } from './take-within-chars.ts';

const IDENTIFIER = /(?<!\w)[A-Za-z][a-z]{1,30}[A-Z_]\w{1,60}(?:\.[a-z]\w{1,40})?/g;
const MIN_IDENTIFIER_CHARS = 8;
const QUERY_MATCH_BOOST = 3;

/**
 * Returns identifiers that occur only in omitted chunks, up to about `maxChars` characters. The agent is likely to
 * search for these next.
 */
export function findOmittedIdentifiers(chunks: Chunk[], levels: Uint8Array, terms: Term[], maxChars: number): string[] {
  const extractIdentifiers = (isSelected: boolean) =>
    chunks
      .flatMap(({ text }, index) => (Boolean(levels[index]) === isSelected ? text : []))
      .join('\n')
      .match(IDENTIFIER) ?? [];
  const visible = new Set(extractIdentifiers(true));
  const counts = new Map<string, number>();
  for (const name of extractIdentifiers(false)) {
    if (name.length >= MIN_IDENTIFIER_CHARS && !visible.has(name)) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const stems = terms.map(({ stem }) => stem).filter(({ length }) => length > 3);
  const scored = Array.from(counts, ([name, count]) => {
    const lowerCaseName = foldCase(name);
    return { name, score: count * (stems.some((stem) => lowerCaseName.includes(stem)) ? QUERY_MATCH_BOOST : 1) };
  });
  const names = scored.sort((a, b) => b.score - a.score).map(({ name }) => name);
  return takeWithinChars(names, maxChars, 1);
}
