// Measures the median latency, in ms, that each adapter adds to a model call with 200 messages of history, embedded and
// over HTTP. Run `npm run build` and `.ci/install/frameworks.sh` first. `node bench/middleware.ts PATTERN` selects
// adapters.
import { mkdtempSync, rmSync } from 'node:fs';
import { registerHooks } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type * as Middleware from '../src/middleware/index.ts';
import { roundToThreeDigits } from './memory/subject.ts';
import { ADAPTER_SUBJECTS, type AdapterSubject, importBuiltModule } from './middleware/subjects.ts';
import { computeMedian } from './proxy-comparison/median.ts';

const MESSAGE_COUNT = 200;
const RUN_COUNT = 25;
const WARM_UP_RUN_COUNT = 10;
const HISTORY_CHARS = [100, 2000, 2000, 8000, 20_000];
const RESULT_CHARS_BY_CASE = { 'no new result': 0, 'new 100 B': 100, 'new 2 KB': 2000, 'new 50 KB': 50_000 };

const frameworksUrl = new URL('../test/frameworks/', import.meta.url).href;
registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, /^@(?:langchain|strands)/.test(specifier) ? { ...context, parentURL: frameworksUrl } : context),
});

const { createMiddlewareRuntime }: typeof Middleware = await importBuiltModule('middleware');
const { spawnProxy } = await import(new URL('../test/support/spawn-proxy.ts', import.meta.url).href);

let seed = 1;
const getRandomInteger = (upperBound: number) => {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed % upperBound;
};

/** Generates unique text of about `charCount` characters: JSON records if `isJson` is true, otherwise a log. */
function generateOutput(charCount: number, isJson: boolean): string {
  const rows: string[] = [];
  for (let length = 0; length < charCount; length += (rows.at(-1) as string).length + 1) {
    const [order, ms, level] = [getRandomInteger(1e7), getRandomInteger(900), getRandomInteger(150) ? 'INFO' : 'ERROR'];
    const time = new Date(1.8e12 + 40 * length).toISOString();
    rows.push(isJson ? JSON.stringify({ order, level, ms, time }) : `${time} ${level} order ${order} took ${ms} ms`);
  }
  return isJson ? `[${rows}]` : rows.join('\n');
}

async function measureAdapter(subject: AdapterSubject, options: Middleware.RuntimeOptions) {
  const runtime = createMiddlewareRuntime({ ...options, strict: true });
  const sendHistory = await subject.createSender({
    runtime,
    scope: { namespace: 'bench', session_id: crypto.randomUUID() },
  });
  const history: object[] = [];
  async function measureTurn(charCount: number): Promise<number> {
    const exchange = {
      id: crypto.randomUUID(),
      input: { job: `job ${getRandomInteger(1e9)}` },
      text: generateOutput(charCount, history.length % 4 === 0),
    };
    if (charCount > 0) history.push(...subject.createMessages(exchange));
    const startMs = performance.now();
    await sendHistory(history);
    return performance.now() - startMs;
  }

  // The history grows during the benchmark, and reaches 200 messages before the first measurement.
  while (history.length < MESSAGE_COUNT - 2 * WARM_UP_RUN_COUNT)
    await measureTurn(HISTORY_CHARS[getRandomInteger(HISTORY_CHARS.length)] as number);
  for (let run = 0; run < WARM_UP_RUN_COUNT; run++) await measureTurn(50_000);
  const metrics: Record<string, number> = {};
  for (const [label, charCount] of Object.entries(RESULT_CHARS_BY_CASE)) {
    const durations: number[] = [];
    for (let run = 0; run < RUN_COUNT; run++) durations.push(await measureTurn(charCount));
    metrics[label] = roundToThreeDigits(computeMedian(durations));
  }
  if (runtime.lastReport?.status !== 'applied')
    throw new Error(`No result was compressed: ${runtime.lastReport?.reason}`);
  await runtime.close();
  return metrics;
}

const home = mkdtempSync(join(tmpdir(), 'caveman-bench-'));
const server = await spawnProxy({
  CAVEMAN_HOME: join(home, 'server'),
  CAVEMAN_LISTEN: '127.0.0.1:0',
  CAVEMAN_MIDDLEWARE_DEADLINE_MS: '10000',
});
try {
  const table: Record<string, object> = {};
  for (const [name, subject] of Object.entries(ADAPTER_SUBJECTS)) {
    if (!new RegExp(process.argv[2] ?? '').test(name)) continue;
    table[`${name}, embedded`] = await measureAdapter(subject, { home: join(home, name) });
    table[`${name}, HTTP`] = await measureAdapter(subject, { endpoint: server.url });
  }
  console.table(table);
} finally {
  await server.kill();
  rmSync(home, { recursive: true });
}
