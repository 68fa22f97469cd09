// Deterministic synthetic coding sessions. Word frequencies follow Zipf's law, so a query has both common and rare
// terms.
import type { NewObservation } from '../../src/memory/observation.ts';

const SESSION_LENGTH = 80;
const VOCABULARY_SIZE = 30_000;
const COMMON_WORDS =
  `test file build error run type import function module config user request value server data path query cache
  token client version update check package return schema index table route handler timeout retry deploy branch commit
  migration database worker queue session socket parser render lint format upload invoice payment order account`.split(
    /\s+/,
  );
const SYLLABLES = 'ba co di fu ga he jo ka li mo nu pa re si to vu wa xe yo zu'.split(' ');

/** Returns a generator of pseudo-random numbers in [0, 1). */
export function createSeededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

function createTextGenerator(seed: number) {
  const random = createSeededRandom(seed);
  const generateWord = () => {
    const rank = Math.floor(VOCABULARY_SIZE ** random()) - 1;
    return COMMON_WORDS[rank] ?? [...rank.toString(20)].map((digit) => SYLLABLES[Number.parseInt(digit, 20)]).join('');
  };
  const generateWords = (maxWordCount: number) =>
    Array.from({ length: 2 + Math.floor(random() * maxWordCount) }, generateWord).join(' ');
  const generatePath = () => `src/${generateWord()}/${generateWord()}.ts`;
  return { random, generateWord, generateWords, generatePath };
}

export function* generateObservations(count: number): Generator<NewObservation> {
  const { random, generateWord, generateWords, generatePath } = createTextGenerator(1);
  const templates: [string, () => string][] = [
    ['user_prompt', () => `Can you make the ${generateWords(6)} work with the ${generateWords(4)}?`],
    ['tool_use', () => `Bash: npm test ${generatePath()}\n${generateWords(20)}\n${Math.floor(random() * 90)} passed`],
    [
      'tool_use',
      () =>
        `Bash failed: npm run ${generateWord()}\nError: cannot ${generateWords(5)}\n    at ${generatePath()}\n${generateWords(30)}`,
    ],
    ['tool_use', () => `Edit: ${generatePath()}\n+ ${generateWords(25)}\n- ${generateWords(10)}`],
    [
      'assistant_reply',
      () =>
        `The ${generateWords(4)} failed because of the ${generateWords(10)}. I changed ${generatePath()} to ${generateWords(15)}.`,
    ],
  ];
  for (let index = 0; index < count; index++) {
    const [kind, generateContent] = templates[index % templates.length] as [string, () => string];
    yield {
      session_id: `session-${Math.floor(index / SESSION_LENGTH)}`,
      ts: Date.UTC(2025, 0) + index * 30_000,
      kind,
      content: generateContent(),
    };
  }
}

export function generateQueries(count: number): string[] {
  const { generateWord, generateWords, generatePath } = createTextGenerator(2);
  const templates = [
    () => `why did the ${generateWords(4)} fail?`,
    () => `Error: cannot ${generateWords(4)}`,
    () => `what changed in ${generatePath()}`,
    () => `npm run ${generateWord()}`,
  ];
  return Array.from({ length: count }, (_, index) => templates[index % templates.length]?.() as string);
}
