// Converts recent observations into semantic facts. Each request's facts are stored in the same transaction that marks
// its observations as consolidated, so an interrupted or concurrent run neither repeats nor loses work.
import { NOTES_SESSION, type Observation } from '../observation.ts';
import type { Memory } from '../open-memory.ts';
import { extractQueryTerms } from '../search/query-terms.ts';
import { addObservation, findObservationByContent } from '../store/add-observation.ts';
import { computeDigest } from '../store/compute-digest.ts';
import { IN_LIST, IS_NOTE, selectObservations } from '../store/read-observations.ts';
import { softDeleteObservations } from '../store/soft-delete.ts';
import { clusterObservations } from './cluster.ts';
import { extractFacts, type Fact, type GenerateText, toModelRecord } from './extract-facts.ts';

/** Limits on the cost of one run. */
const [MAX_OBSERVATIONS, REQUEST_CHARS] = [3000, 40_000];
const MAX_KNOWN_FACTS = 60;

const IS_UNCONSOLIDATED = "ts >= ? AND NOT consolidated AND retired IS NULL AND kind NOT IN ('semantic', 'explicit')";

export interface ConsolidationResult {
  observations: number;
  requests: number;
  facts: number;
  superseded: number;
  /** Proposed facts that cited no observation. */
  rejected: number;
  /** Observations left for another run. */
  remaining: number;
}

/** Packs `topics` into requests of at most `REQUEST_CHARS`. A topic is split only if it alone exceeds that limit. */
function packRequests(topics: Observation[][]): Observation[][][] {
  const requests: Observation[][][] = [];
  let remainingChars = 0;
  for (const topic of topics) {
    const sizes = topic.map((observation) => JSON.stringify(toModelRecord(observation)).length);
    if (sizes.reduce((sum, size) => sum + size, 0) > remainingChars) remainingChars = 0;
    let topicPart: Observation[] | undefined;
    for (const [index, size] of sizes.entries()) {
      if (size > remainingChars) {
        requests.push([]);
        [topicPart, remainingChars] = [undefined, REQUEST_CHARS];
      }
      if (!topicPart) {
        topicPart = [];
        requests.at(-1)?.push(topicPart);
      }
      topicPart.push(topic[index] as Observation);
      remainingChars -= size;
    }
  }
  return requests;
}

/** Returns the stored facts that share the most terms with `observations`. */
function findRelatedFacts(memory: Memory, observations: Observation[]): Observation[] {
  const terms = new Set(observations.flatMap(({ content }) => extractQueryTerms(content)));
  return selectObservations(memory, `${IS_NOTE} AND kind = 'semantic' AND retired IS NULL`)
    .map((fact) => ({
      fact,
      sharedTermCount: extractQueryTerms(fact.content).filter((term) => terms.has(term)).length,
    }))
    .sort((a, b) => b.sharedTermCount - a.sharedTermCount)
    .slice(0, MAX_KNOWN_FACTS)
    .map(({ fact }) => fact);
}

function saveFacts(memory: Memory, observations: Observation[], facts: Fact[], totals: ConsolidationResult): void {
  const ids = JSON.stringify(observations.map(({ id }) => id));
  const unconsolidatedCount = memory.queryValue(
    `SELECT count(*) FROM observations WHERE id ${IN_LIST} AND ${IS_UNCONSOLIDATED}`,
    ids,
    0,
  );
  // During the model call, another run consolidated these observations or the user deleted one.
  if (unconsolidatedCount !== observations.length) return;
  memory.runStatement(`UPDATE observations SET consolidated = 1 WHERE id ${IN_LIST}`, ids);
  totals.observations += observations.length;
  for (const { text: content, provenance, supersedes } of facts) {
    if (
      memory.queryValue("SELECT 1 FROM observations WHERE digest = ? AND retired = 'forgotten'", computeDigest(content))
    )
      continue;
    const observation = { session_id: NOTES_SESSION, ts: Date.now(), kind: 'semantic', content, provenance };
    const existingId = findObservationByContent(memory, observation);
    if (!existingId) addObservation(memory, observation);
    const outdatedFacts = selectObservations(
      memory,
      `id ${IN_LIST} AND id != ? AND retired IS NULL`,
      JSON.stringify(supersedes),
      existingId ?? 0,
    );
    softDeleteObservations(
      memory,
      outdatedFacts.map(({ id }) => id),
      'superseded',
    );
    totals.facts += existingId ? 0 : 1;
    totals.superseded += outdatedFacts.length;
  }
}

export async function consolidateObservations(
  memory: Memory,
  generateText: GenerateText,
  since: number,
): Promise<ConsolidationResult> {
  const totals = { observations: 0, requests: 0, facts: 0, superseded: 0, rejected: 0, remaining: 0 };
  const pendingObservations = selectObservations(
    memory,
    `${IS_UNCONSOLIDATED} ORDER BY ts, id LIMIT ?`,
    since,
    MAX_OBSERVATIONS,
  );
  for (const topics of packRequests(clusterObservations(pendingObservations))) {
    const { facts, rejected } = await extractFacts(generateText, topics, findRelatedFacts(memory, topics.flat()));
    memory.runTransaction(() => saveFacts(memory, topics.flat(), facts, totals));
    totals.requests++;
    totals.rejected += rejected;
  }
  return {
    ...totals,
    remaining: memory.queryValue(`SELECT count(*) FROM observations WHERE ${IS_UNCONSOLIDATED}`, since) as number,
  };
}
