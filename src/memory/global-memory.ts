// Facts that apply to every project are in one more database. Its ids have their own range, so an id alone identifies
// the database that holds it.
import type { Observation } from './observation.ts';
import { type MemoryTarget, runWithExistingMemory } from './run-with-memory.ts';
import { getQueryCoverage } from './search/rank.ts';
import { type SearchHit, searchObservations } from './search/search.ts';
import { GLOBAL_PROJECT, isGlobalId } from './store/global-ids.ts';
import { getObservations } from './store/read-observations.ts';

const MAX_GLOBAL_HITS = 3;
/** Scores of separate searches are not comparable, so a global fact must match this fraction of the query's weight. */
const MIN_QUERY_COVERAGE = 0.3;

/** Global facts belong to no project directory, so they are in a database with either provider. */
export const getGlobalTarget = ({ settings }: Pick<MemoryTarget, 'settings'>): MemoryTarget => ({
  project: GLOBAL_PROJECT,
  settings: { ...settings, provider: 'cavemem' },
});

export const getGlobalObservations = async (target: MemoryTarget, ids: number[]): Promise<Observation[]> =>
  (ids.some(isGlobalId) &&
    (await runWithExistingMemory(getGlobalTarget(target), (memory) => getObservations(memory, ids)))) ||
  [];

export async function searchGlobalFacts(target: MemoryTarget, query: string): Promise<SearchHit[]> {
  const hits = await runWithExistingMemory(getGlobalTarget(target), (memory) =>
    searchObservations(memory, query, { limit: MAX_GLOBAL_HITS }),
  );
  return (hits ?? []).filter(({ terms }) => getQueryCoverage(terms) >= MIN_QUERY_COVERAGE);
}
