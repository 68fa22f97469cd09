import { isAbsolute, normalize, relative } from 'node:path';
import { isSqliteBusy } from '../util/open-sqlite.ts';
import { UserError } from '../util/user-error.ts';
import { searchGlobalFacts } from './global-memory.ts';
import type { Memory } from './open-memory.ts';
import type { MemoryTarget } from './run-with-memory.ts';
import type { SearchFilters } from './search/filters.ts';
import { type SemanticScorer, searchObservations } from './search/search.ts';
import { computeVectors, countPendingVectors } from './vectors/compute-vectors.ts';
import { createEmbedder } from './vectors/create-embedder.ts';
import { findModelDirectory } from './vectors/model-files.ts';
import type { EmbedFunction } from './vectors/vector.ts';
import { createVectorIndex } from './vectors/vector-index.ts';

/**
 * A search first embeds a backlog of up to this many observations. A larger backlog is matched only lexically until it
 * is embedded.
 */
const MAX_INLINE_EMBEDDINGS = 16;

export interface SearchResult {
  id: number;
  score: number;
  snippet: string;
  session_id: string;
  ts: number;
  kind: string;
}

const vectorIndexes = new WeakMap<Memory, ReturnType<typeof createVectorIndex>>();
const embedders = new Map<string, EmbedFunction>();

/** Returns undefined if the model is not downloaded or `settings.alpha` is 0. */
export function getEmbedder({ settings }: Memory): EmbedFunction | undefined {
  const modelDirectory = settings.alpha > 0 ? findModelDirectory(settings) : undefined;
  return modelDirectory ? embedders.getOrInsertComputed(modelDirectory, createEmbedder) : undefined;
}

async function embedSmallBacklog(memory: Memory, embed: EmbedFunction): Promise<void> {
  try {
    if (countPendingVectors(memory, MAX_INLINE_EMBEDDINGS + 1) <= MAX_INLINE_EMBEDDINGS)
      await computeVectors(memory, embed, MAX_INLINE_EMBEDDINGS);
  } catch (error) {
    if (!isSqliteBusy(error)) throw error;
  }
}

async function createSemanticScorer(memory: Memory, query: string): Promise<SemanticScorer | undefined> {
  const embed = getEmbedder(memory);
  if (!embed) return undefined;
  try {
    const [vector] = await Promise.all([embed(query), embedSmallBacklog(memory, embed)]);
    return vectorIndexes.getOrInsertComputed(memory, createVectorIndex)(vector, memory.settings.alpha);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // Fall back to lexical search.
    console.error(`cavemem: ${error.message}`);
    return undefined;
  }
}

/** Paths are stored relative to the working directory, which is usually the project root. */
const toProjectPath = (project: string, file: string) =>
  isAbsolute(file) && file.startsWith(project) ? relative(project, file) : normalize(file);

/**
 * Runs a lexical search of `memory`, combined with semantic search if the embedding model is available. Matching global
 * facts come first.
 */
export async function runHybridSearch(
  target: MemoryTarget,
  memory: Memory | undefined,
  { query, limit, filters = {} }: { query: string; limit: number; filters?: SearchFilters },
): Promise<SearchResult[]> {
  if (!query.trim()) return [];
  const { kinds, file, sessionId } = filters;
  const projectHits = memory
    ? searchObservations(memory, query, {
        limit,
        filters: { ...filters, file: file && toProjectPath(target.project, file) },
        semanticScorer: await createSemanticScorer(memory, query),
      })
    : [];
  const includesGlobal = !file && !sessionId && (!kinds?.length || kinds.includes('explicit'));
  const globalHits = (includesGlobal ? await searchGlobalFacts(target, query) : []).map((hit) => ({
    ...hit,
    score: projectHits[0]?.score ?? hit.score,
  }));
  return [...globalHits, ...projectHits].slice(0, limit).map(({ id, score, snippet, session_id, ts, kind }) => {
    return { id, score: Number(score.toFixed(3)), snippet, session_id, ts, kind };
  });
}
