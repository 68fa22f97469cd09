// Two-stage nearest-neighbour search: in-memory binary vectors (48 bytes each) select a shortlist by Hamming distance,
// and the stored int8 vectors rerank it.
import { selectTopIndexes } from '../search/postings.ts';
import type { SemanticScorer } from '../search/search.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { IN_LIST } from '../store/read-observations.ts';
import { BINARY_VECTOR_WORDS, computeCosineSimilarity, quantizeToBinary } from './vector.ts';

const SHORTLIST_FACTOR = 4;
const PAGE_ROWS = 20_000;
/** The typical cosine similarity of unrelated texts. */
const MIN_COSINE = 0.15;

function countSetBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Returns the negated Hamming distance between `query` and each of the first `count` binary vectors. */
function computeHammingScores(binaryVectors: Int32Array, count: number, query: Int32Array): Int16Array {
  const scores = new Int16Array(count);
  for (let index = 0, wordOffset = 0; index < count; index++) {
    let distance = 0;
    for (let word = 0; word < BINARY_VECTOR_WORDS; word++)
      distance += countSetBits((binaryVectors[wordOffset++] as number) ^ (query[word] as number));
    scores[index] = -distance;
  }
  return scores;
}

/**
 * Returns a function that creates a `SemanticScorer` for a query vector. Each call first loads the vectors added since
 * the previous one.
 */
export function createVectorIndex(store: MemoryStore): (query: Float32Array, alpha: number) => SemanticScorer {
  const positionKeys: number[] = [];
  let binaryVectors = new Int32Array(0);
  let lastId = 0;

  function loadNewBinaryVectors(): void {
    for (;;) {
      const [page] = store.queryRows<{ lastId: number | null; places: string; signs: Uint8Array }>(
        `SELECT max(id) AS lastId, json_group_array(place) AS places, CAST(group_concat(signs, '') AS BLOB) AS signs
         FROM (SELECT id, place, signs FROM vectors WHERE id > ? ORDER BY id LIMIT ${PAGE_ROWS})`,
        lastId,
      );
      if (!page?.lastId) return;
      const offset = positionKeys.length * BINARY_VECTOR_WORDS * 4;
      const requiredBytes = offset + page.signs.length;
      if (requiredBytes > binaryVectors.byteLength)
        binaryVectors = new Int32Array(binaryVectors.buffer.transfer(2 * requiredBytes));
      new Uint8Array(binaryVectors.buffer).set(page.signs, offset);
      positionKeys.push(...JSON.parse(page.places));
      lastId = page.lastId;
    }
  }

  return (query, alpha) => {
    loadNewBinaryVectors();
    const similarityCache = new Map<number, number>();
    function getSimilarities(requestedKeys: number[]): Map<number, number> {
      const rows = store.queryRows<{ place: number; vector: Uint8Array }>(
        `SELECT place, vector FROM vectors WHERE place ${IN_LIST}`,
        JSON.stringify(requestedKeys.filter((positionKey) => !similarityCache.has(positionKey))),
      );
      for (const { place, vector } of rows) similarityCache.set(place, computeCosineSimilarity(query, vector));
      return similarityCache;
    }
    function findNearest(count: number): number[] {
      const scores = computeHammingScores(
        binaryVectors,
        positionKeys.length,
        new Int32Array(quantizeToBinary(query).buffer),
      );
      const shortlist = selectTopIndexes(scores, count * SHORTLIST_FACTOR).map(
        (index) => positionKeys[index] as number,
      );
      const similarEntries = [...getSimilarities(shortlist)].filter(([, value]) => value >= MIN_COSINE);
      return similarEntries
        .sort((a, b) => b[1] - a[1])
        .slice(0, count)
        .map(([positionKey]) => positionKey);
    }
    return { alpha, findNearest, getSimilarities };
  };
}
