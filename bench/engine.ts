// Times the engine in isolation: its import, each format at typical sizes, and its scaling on large and adversarial
// input. Run `npm run build` first. `node bench/engine.ts PATTERN` runs only the cases whose name matches.
import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import type * as Engine from '../src/engine/index.ts';
import { getDistPath } from '../src/util/package-paths.ts';
import { computeMedian } from './proxy-comparison/median.ts';

const [SMALL_CHARS, TYPICAL_CHARS, LARGE_CHARS] = [3000, 40_000, 10_000_000];
const WARM_RUNS = 21;

interface Fixtures {
  MARKER: string;
  SAMPLES: Record<string, { generate(size: number): string; task: string }>;
  PATHOLOGICAL_INPUTS: Record<string, (size: number) => string>;
}

const entryUrl = pathToFileURL(getDistPath('index.js')).href;
const { compress }: typeof Engine = await import(entryUrl);
const { MARKER, SAMPLES, PATHOLOGICAL_INPUTS }: Fixtures = await import(
  new URL('../src/engine/samples.fixture.ts', import.meta.url).href
);
const filterCases = <T>(cases: Record<string, T>) =>
  Object.entries(cases).filter(([name]) => new RegExp(process.argv[2] ?? '').test(name));

/** Returns the median duration of `runCount` runs, in milliseconds. */
function measureCompressMs(text: string, task: string, runCount = 1): number {
  const durations = Array.from({ length: runCount }, () => {
    const startMs = performance.now();
    compress(text, { marker: MARKER, query: { task } });
    return performance.now() - startMs;
  });
  return Number(computeMedian(durations).toPrecision(2));
}

const importScript = `const start = performance.now(); await import('${entryUrl}'); console.log((performance.now() - start).toFixed(1))`;
console.log(
  `import: ${execFileSync(process.execPath, ['--input-type=module', '-e', importScript], { encoding: 'utf8' }).trim()} ms`,
);

const formats = filterCases(SAMPLES).map(([name, { generate, task }]) => {
  const generateSample = (chars: number) => generate(Math.ceil((chars * 400) / generate(400).length));
  return { name, generateSample, task, firstRunMs: measureCompressMs(generateSample(TYPICAL_CHARS), task) };
});
console.table(
  formats.map(({ name, generateSample, task, firstRunMs }) => ({
    name,
    '40 KB, first': firstRunMs,
    '40 KB': measureCompressMs(generateSample(TYPICAL_CHARS), task, WARM_RUNS),
    '3 KB': measureCompressMs(generateSample(SMALL_CHARS), task, WARM_RUNS),
    '1 MB': measureCompressMs(generateSample(LARGE_CHARS / 10), task),
    '10 MB': measureCompressMs(generateSample(LARGE_CHARS), task),
  })),
);
console.table(
  filterCases(PATHOLOGICAL_INPUTS).map(([name, generate]) => ({
    name,
    '0.5 MB': measureCompressMs(generate(LARGE_CHARS / 20), 'What is the largest order?'),
    '5 MB': measureCompressMs(generate(LARGE_CHARS / 2), 'What is the largest order?'),
  })),
);
console.log(`Times are in milliseconds. Peak memory: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
