// Clusters observations by topic, using the IDF of their shared terms. It is deterministic and needs no model.
import { computeIdf } from '../../util/compute-idf.ts';
import type { Observation } from '../observation.ts';
import { extractQueryTerms } from '../search/query-terms.ts';

const MAX_EPISODE_LENGTH = 40;
const MIN_SIMILARITY = 0.2;

type TermWeights = Map<string, number>;

/** An episode is a prompt and the observations that follow it, which keeps an error together with its fix. */
function splitIntoEpisodes(observations: Observation[]): Observation[][] {
  const episodes: Observation[][] = [];
  for (const session of Map.groupBy(observations, ({ session_id }) => session_id).values()) {
    for (const [index, observation] of session.entries()) {
      const episode = episodes.at(-1);
      const isContinuation =
        episode && index > 0 && observation.kind !== 'user_prompt' && episode.length < MAX_EPISODE_LENGTH;
      if (isContinuation) episode.push(observation);
      else episodes.push([observation]);
    }
  }
  return episodes;
}

/** Returns each episode's terms as an IDF-weighted unit vector. */
function computeTermWeights(episodes: Observation[][]): TermWeights[] {
  const termsByEpisode = episodes.map((episode) => [
    ...new Set(episode.flatMap(({ content }) => extractQueryTerms(content))),
  ]);
  const occurrencesByTerm = Map.groupBy(termsByEpisode.flat(), (term) => term);
  return termsByEpisode.map((episodeTerms) => {
    const idfs = episodeTerms.map((term) => {
      const episodeCount = occurrencesByTerm.get(term)?.length ?? 1;
      // Smoothing: without the added documents, a term that all of a few episodes share would have almost no weight.
      return computeIdf(episodeCount, episodes.length + episodeCount);
    });
    const norm = Math.hypot(...idfs);
    return new Map(episodeTerms.map((term, index) => [term, (idfs[index] as number) / norm]));
  });
}

const computeCosineSimilarity = (a: TermWeights, b: TermWeights) =>
  a.entries().reduce((sum, [term, weight]) => sum + weight * (b.get(term) ?? 0), 0);

/**
 * Assigns each episode to the topic whose first episode is most similar, or to a new topic if none reaches
 * `MIN_SIMILARITY`.
 */
export function clusterObservations(observations: Observation[]): Observation[][] {
  const episodes = splitIntoEpisodes(observations);
  const topics: { weights: TermWeights; members: Observation[] }[] = [];
  for (const [index, weights] of computeTermWeights(episodes).entries()) {
    const members = episodes[index] as Observation[];
    const scores = topics.map((topic) => computeCosineSimilarity(weights, topic.weights));
    const closestTopic = topics[scores.indexOf(Math.max(MIN_SIMILARITY, ...scores))];
    if (closestTopic) closestTopic.members.push(...members);
    else topics.push({ weights, members });
  }
  return topics.map(({ members }) => members.sort((a, b) => a.id - b.id));
}
