// Times cavemem's hooks and its search over a large database, and scores its recall. Run `npm run build` first.
//
// node bench/memory.ts [--observations 100000] [--conversations DIR] [--peer node_modules/cavemem] [--json]
//
// docs/benchmarks.md describes the two directories. The model is downloaded to CAVEMEM_MODEL_DIR, or .cache/models.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { loadMemorySettings } from '../src/memory/load-memory-settings.ts';
import type { NewObservation } from '../src/memory/observation.ts';
import { runWithMemory } from '../src/memory/run-with-memory.ts';
import { computeVectors } from '../src/memory/vectors/compute-vectors.ts';
import { createEmbedder } from '../src/memory/vectors/create-embedder.ts';
import { fetchModel } from '../src/memory/vectors/fetch-model.ts';
import { findModelDirectory } from '../src/memory/vectors/model-files.ts';
import type { EmbedFunction } from '../src/memory/vectors/vector.ts';
import { getDistPath, packageRoot } from '../src/util/package-paths.ts';
import { createPeerSubject, populatePeerDatabase } from './memory/peer.ts';
import { measureGrammarReductionPct, measureRecallPct, readConversations } from './memory/recall.ts';
import { createMemorySubject, type MemorySubject, roundToThreeDigits } from './memory/subject.ts';
import { createSeededRandom, generateObservations, generateQueries } from './memory/synthetic.ts';
import { computeMedian } from './proxy-comparison/median.ts';

const [HOOK_RUNS, QUERY_COUNT, PEER_QUERY_COUNT, REAL_VECTOR_COUNT] = [31, 101, 9, 200];
/** The npm package crashes slightly above this count. */
const PEER_MAX_OBSERVATIONS = 100_000;

const { values: options } = parseArgs({
  options: {
    observations: { type: 'string', default: '100000' },
    conversations: { type: 'string' },
    peer: { type: 'string' },
    json: { type: 'boolean' },
  },
});
const modelDir = resolve(packageRoot, process.env.CAVEMEM_MODEL_DIR || '.cache/models');
const settings = await loadMemorySettings({ ...process.env, CAVEMEM_MODEL_DIR: modelDir });
const embed = createEmbedder(findModelDirectory(settings) ?? (await fetchModel(settings, () => {})));
const observations = [...generateObservations(Number(options.observations))];
const queries = generateQueries(QUERY_COUNT);

/**
 * Embedding every observation would take hours, so each gets a weighted mix of two real vectors. Queries use the real
 * model.
 */
async function createSyntheticEmbedder(): Promise<EmbedFunction> {
  const realVectors = await Array.fromAsync(observations.slice(0, REAL_VECTOR_COUNT), ({ content }) => embed(content));
  const random = createSeededRandom(3);
  const pickVector = () => realVectors[Math.floor(random() * realVectors.length)] as Float32Array;
  return async () => {
    const [first, second, weight] = [pickVector(), pickVector(), random()];
    const mixed = first.map((value, index) => weight * value + (1 - weight) * (second[index] as number));
    const norm = Math.hypot(...mixed);
    return mixed.map((value) => value / norm);
  };
}

/** Returns each hook's median ratio of process run time to that of a bare Node process started in the same round. */
function measureHookRatios({ runNode, runCommand, cwd }: MemorySubject) {
  const log = observations
    .slice(0, 20)
    .map(({ content }) => content)
    .join('\n');
  const stdout = `${log}\nDATABASE_URL=postgres://app:hunter2@db/app GITHUB_TOKEN=ghp_${'a1B2'.repeat(9)}`;
  const runHook = (event: string, payload: object) =>
    runCommand(['hook', 'run', event], JSON.stringify({ session_id: 'first', cwd, ...payload }));
  const rounds = queries.slice(0, HOOK_RUNS).map((prompt, index) => ({
    baseline: runNode(['-e', '0']),
    capture: runHook('post-tool-use', {
      tool_name: 'Bash',
      tool_input: { command: `npm test ${index}` },
      tool_response: { stdout },
    }),
    prompt: runHook('user-prompt-submit', { prompt }),
  }));
  const getMedianRatio = (name: 'capture' | 'prompt') =>
    roundToThreeDigits(computeMedian(rounds.map((round) => round[name] / round.baseline)));
  return { captureHookRatio: getMedianRatio('capture'), promptHookRatio: getMedianRatio('prompt') };
}

async function measureSearchTimes({ runSearches }: MemorySubject, queryCount: number) {
  const [firstMs = 0, ...warmDurations] = (await runSearches(queries.slice(0, queryCount))).map(({ ms }) => ms);
  return {
    firstSearchMs: roundToThreeDigits(firstMs),
    searchMs: roundToThreeDigits(computeMedian(warmDurations)),
    slowestSearchMs: roundToThreeDigits(Math.max(...warmDurations)),
  };
}

const conversations = options.conversations ? readConversations(options.conversations) : undefined;
const createCavemanSubject = () => createMemorySubject(getDistPath('cavemem.js'), modelDir);

async function measureCaveman() {
  using subject = createCavemanSubject();
  const importSeconds = roundToThreeDigits(subject.importObservations(observations) / 1000);
  const embedSynthetic = await createSyntheticEmbedder();
  const path = await runWithMemory(
    { project: subject.cwd, settings: await loadMemorySettings(subject.env) },
    async (memory) => {
      while (await computeVectors(memory, embedSynthetic, 5000));
      return memory.path;
    },
  );
  const metrics = {
    importSeconds,
    fileMB: roundToThreeDigits(statSync(path).size / 1e6),
    ...(await measureSearchTimes(subject, QUERY_COUNT)),
    ...measureHookRatios(subject),
  };
  if (!conversations) return metrics;
  async function loadSubject(turns: NewObservation[]) {
    const loaded = createCavemanSubject();
    loaded.importObservations(turns);
    loaded.runCommand(['reindex']);
    return loaded;
  }
  return {
    ...metrics,
    recallPct: await measureRecallPct(conversations, loadSubject),
    grammarCutPct: measureGrammarReductionPct(conversations),
  };
}

async function measurePeer(packageDirectory: string) {
  async function loadSubject(turns: NewObservation[], embedder = embed) {
    const loaded = createPeerSubject(packageDirectory, modelDir);
    await populatePeerDatabase(loaded, turns, embedder);
    return loaded;
  }
  using peer = await loadSubject(observations.slice(0, PEER_MAX_OBSERVATIONS), await createSyntheticEmbedder());
  const metrics = { ...(await measureSearchTimes(peer, PEER_QUERY_COUNT)), ...measureHookRatios(peer) };
  return conversations ? { ...metrics, recallPct: await measureRecallPct(conversations, loadSubject) } : metrics;
}

const table = {
  'caveman-ts': await measureCaveman(),
  ...(options.peer ? { 'cavemem (npm)': await measurePeer(resolve(options.peer)) } : {}),
};
if (options.json) console.log(JSON.stringify({ observations: observations.length, ...table }));
else console.table(table);
