// Ranks chunks against the query. Terms are weighted by IDF, and a match propagates to child and neighbouring chunks.

import { computeIdf } from '../../util/compute-idf.ts';
import type { Chunk } from './chunk.ts';
import { foldCase, type Term } from './parse-query.ts';

const FULL_MATCH_STRENGTH = 100;
/** The strength of a term that matches only part of a longer word. */
const PARTIAL_MATCH_STRENGTH = 70;
const PARENT_DECAY = 0.7;
const COMMON_TERM_MATCH_COUNT = 5;
/** A term that occurs in more than this fraction of the chunks does not discriminate between them. */
const MAX_DOCUMENT_FREQUENCY = 0.8;
/** The top results are diversified across terms, so that each part of the query is covered. */
const DIVERSIFIED_COUNT = 12;
const DIVERSIFICATION_POOL_SIZE = 80;
const REPEAT_DISCOUNT = 0.6;

export interface TermMatch {
  stem: string;
  weight: number;
  /** Indexes of the chunks that contain the term. */
  matchingIndexes: number[];
  strengths: Uint8Array;
}

export interface Relevance {
  /** Indexes of matching chunks, best first. */
  rankedIndexes: number[];
  scores: Float32Array;
  matches: TermMatch[];
}

const isLower = (code: number) => code >= 97 && code <= 122;
const isUpper = (code: number) => code >= 65 && code <= 90;
const isDigit = (code: number) => code >= 48 && code <= 57;

function computeMatchStrength(text: string, offset: number, length: number): number {
  const before = offset > 0 ? text.charCodeAt(offset - 1) : 0;
  const first = text.charCodeAt(offset);
  const last = text.charCodeAt(offset + length - 1);
  const after = offset + length < text.length ? text.charCodeAt(offset + length) : 0;
  if ((isDigit(first) && isDigit(before)) || (isDigit(last) && isDigit(after))) return 0;
  if (isLower(first) && (isLower(before) || isUpper(before))) return length > 4 ? PARTIAL_MATCH_STRENGTH : 0;
  if (!isLower(after)) return FULL_MATCH_STRENGTH;
  if (length < 3) return 0;
  return length > 3 || !isLower(text.charCodeAt(offset + length + 1))
    ? FULL_MATCH_STRENGTH - 10
    : PARTIAL_MATCH_STRENGTH / 2;
}

/** The chunks concatenated into one string, so that each term needs one native `indexOf` scan. */
interface JoinedChunks {
  text: string;
  lowerCaseText: string;
  endOffsets: Int32Array;
  /** -1 for a chunk with no parent; empty if no chunk has one. */
  parentIndexes: Int32Array;
  /** Maps the index of each parent chunk to its text length. */
  headingLengths: Map<number, number>;
}

function joinChunks(chunks: Chunk[]): JoinedChunks {
  const text = chunks.map((chunk) => chunk.text).join('\n');
  const [endOffsets, parentIndexes] = [new Int32Array(chunks.length), new Int32Array(chunks.length)];
  const headingLengths = new Map<number, number>();
  let end = 0;
  chunks.forEach((chunk, index) => {
    end += chunk.text.length + 1;
    endOffsets[index] = end;
    parentIndexes[index] = chunk.parentIndex ?? -1;
    if (chunk.parentIndex !== undefined && !headingLengths.has(chunk.parentIndex))
      headingLengths.set(chunk.parentIndex, (chunks[chunk.parentIndex] as Chunk).text.trim().length);
  });
  return {
    text,
    lowerCaseText: foldCase(text),
    endOffsets,
    parentIndexes: headingLengths.size > 0 ? parentIndexes : new Int32Array(),
    headingLengths,
  };
}

/** Finds the chunks that contain `stem`, and the match strength of each. */
function findTerm(
  { text, lowerCaseText, endOffsets }: JoinedChunks,
  stem: string,
): Pick<TermMatch, 'matchingIndexes' | 'strengths'> | undefined {
  let offset = lowerCaseText.indexOf(stem);
  if (offset < 0) return undefined;
  const strengths = new Uint8Array(endOffsets.length);
  const matchingIndexes: number[] = [];
  let chunkIndex = 0;
  while (offset >= 0) {
    while (offset >= (endOffsets[chunkIndex] as number)) chunkIndex++;
    const strength = computeMatchStrength(text, offset, stem.length);
    if (strength > 0 && strengths[chunkIndex] === 0) matchingIndexes.push(chunkIndex);
    strengths[chunkIndex] = Math.max(strength, strengths[chunkIndex] as number);
    offset = lowerCaseText.indexOf(
      stem,
      strength > PARTIAL_MATCH_STRENGTH ? endOffsets[chunkIndex] : offset + stem.length,
    );
  }
  return matchingIndexes.length > 0 ? { matchingIndexes, strengths } : undefined;
}

/** Propagates a match from the matching chunks to their descendants and neighbours. */
function propagateScores(
  { matchingIndexes, strengths }: TermMatch,
  parentIndexes: Int32Array,
  neighborDecay: number,
): void {
  const raiseStrength = (index: number, strength: number) => {
    if (index >= 0 && index < strengths.length && (strengths[index] as number) < strength) strengths[index] = strength;
  };
  for (let index = (matchingIndexes[0] as number) + 1; index < parentIndexes.length; index++) {
    const parent = parentIndexes[index] as number;
    if (parent >= 0 && strengths[parent]) raiseStrength(index, (strengths[parent] as number) * PARENT_DECAY);
  }
  if (neighborDecay > 0) {
    for (const matchIndex of matchingIndexes) {
      const neighborStrength = (strengths[matchIndex] as number) * neighborDecay;
      raiseStrength(matchIndex - 1, neighborStrength);
      raiseStrength(matchIndex + 1, neighborStrength);
      raiseStrength(matchIndex - 2, neighborStrength * neighborDecay);
      raiseStrength(matchIndex + 2, neighborStrength * neighborDecay);
    }
  }
}

function findTermMatches(joined: JoinedChunks, { stem, weight }: Term, neighborDecay: number): TermMatch[] {
  const { endOffsets, parentIndexes, headingLengths } = joined;
  const occurrences = findTerm(joined, stem);
  if (!occurrences) return [];
  const { matchingIndexes } = occurrences;
  const matches: TermMatch[] = [];
  // A term that is frequent in the text is still significant where it makes up much of a heading.
  const headingIndexes =
    matchingIndexes.length > COMMON_TERM_MATCH_COUNT
      ? matchingIndexes.filter((matchIndex) => headingLengths.has(matchIndex))
      : [];
  if (headingIndexes.length > 0 && headingIndexes.length < matchingIndexes.length / 2) {
    const strengths = new Uint8Array(endOffsets.length);
    for (const matchIndex of headingIndexes)
      strengths[matchIndex] =
        FULL_MATCH_STRENGTH * Math.min(1, (2 * stem.length) / (headingLengths.get(matchIndex) as number));
    matches.push({
      stem,
      weight: weight * computeIdf(headingIndexes.length, headingLengths.size),
      matchingIndexes: headingIndexes,
      strengths,
    });
    propagateScores(matches[0] as TermMatch, parentIndexes, 0);
  }
  if (
    matchingIndexes.length > COMMON_TERM_MATCH_COUNT &&
    matchingIndexes.length > endOffsets.length * MAX_DOCUMENT_FREQUENCY
  )
    return matches;
  const match = { ...occurrences, stem, weight: weight * computeIdf(matchingIndexes.length, endOffsets.length) };
  propagateScores(match, parentIndexes, neighborDecay);
  return [...matches, match];
}

function diversifyRanking(rankedIndexes: number[], matches: TermMatch[], lengthNorms: Float32Array): number[] {
  const pool = new Set(rankedIndexes.slice(0, DIVERSIFICATION_POOL_SIZE));
  const weights = matches.map(({ weight }) => weight);
  const selectedIndexes = new Set<number>();
  while (selectedIndexes.size < DIVERSIFIED_COUNT && pool.size > 0) {
    let [bestIndex, bestScore] = [0, -1];
    for (const chunkIndex of pool) {
      let score = 0;
      for (let termIndex = 0; termIndex < matches.length; termIndex++) {
        score += (weights[termIndex] as number) * ((matches[termIndex] as TermMatch).strengths[chunkIndex] as number);
      }
      score *= lengthNorms[chunkIndex] as number;
      if (score > bestScore) [bestIndex, bestScore] = [chunkIndex, score];
    }
    pool.delete(bestIndex);
    selectedIndexes.add(bestIndex);
    matches.forEach(({ strengths }, termIndex) => {
      if ((strengths[bestIndex] as number) >= PARTIAL_MATCH_STRENGTH)
        weights[termIndex] = (weights[termIndex] as number) * REPEAT_DISCOUNT;
    });
  }
  return [...new Set([...rankedIndexes.slice(0, 3), ...selectedIndexes, ...rankedIndexes])];
}

/** `neighborDecay` is the fraction of a match's strength that propagates to each adjacent chunk. */
export function computeRelevance(chunks: Chunk[], terms: Term[], neighborDecay = 0): Relevance {
  const joined = joinChunks(chunks);
  const matches = terms.flatMap((term) => findTermMatches(joined, term, neighborDecay));
  const meanLength = joined.text.length / chunks.length || 1;
  const lengthNorms = new Float32Array(chunks.length);
  const scores = new Float32Array(chunks.length);
  for (const { weight, strengths } of matches) {
    for (let chunkIndex = 0; chunkIndex < chunks.length; chunkIndex++)
      (scores[chunkIndex] as number) += weight * (strengths[chunkIndex] as number);
  }
  const rankedIndexes: number[] = [];
  chunks.forEach((chunk, index) => {
    lengthNorms[index] = 1 / (0.85 + (0.15 * chunk.text.length) / meanLength) / FULL_MATCH_STRENGTH;
    (scores[index] as number) *= lengthNorms[index];
    if ((scores[index] as number) > 0) rankedIndexes.push(index);
  });
  rankedIndexes.sort((a, b) => (scores[b] as number) - (scores[a] as number));
  return { rankedIndexes: diversifyRanking(rankedIndexes, matches, lengthNorms), scores, matches };
}
