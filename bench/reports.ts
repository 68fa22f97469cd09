// Times `learn` on a large synthetic history and `stats` on a large synthetic store. Run `npm run build` first.
//
// node bench/reports.ts [--megabytes 1000] [--requests 200000]
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { roundNumber } from '../src/reports/format-numbers.ts';
import { getDistPath } from '../src/util/package-paths.ts';

const TURN_COUNT = 60;
const RESULT_CHARS = [300, 300, 1000, 1000, 3000, 3000, 9000, 28_000];
const DISTINCT_SESSIONS = 20;
const REQUESTS_PER_SESSION = 100;
const REQUESTS_PER_WRITE = 10_000;
const YEAR_MS = 365 * 86_400_000;
const PRINT_USAGE_MODULE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

const { values: options } = parseArgs({
  options: { megabytes: { type: 'string', default: '1000' }, requests: { type: 'string', default: '200000' } },
});

const importFixture = (path: string) => import(new URL(`../${path}`, import.meta.url).href);
const { SAMPLES }: { SAMPLES: Record<string, { generate(size: number): string }> } = await importFixture(
  'src/engine/samples.fixture.ts',
);
const { createClaudeSession, formatJsonLines, createReadCall, createShellCall } = await importFixture(
  'src/agents/history/history.fixture.ts',
);
const { addLineNumbers, createSourceFile } = await importFixture('test/support/conversation.ts');
const { createStoreWithRequests } = await importFixture('src/reports/requests.fixture.ts');

/** Every third call reads a source file. The others cycle through the sample formats. */
function generateTranscript(seed: number): string {
  const samples = Object.values(SAMPLES);
  const calls = Array.from({ length: TURN_COUNT }, (_, turn) => {
    const chars = RESULT_CHARS[(turn * 5 + seed) % RESULT_CHARS.length] ?? 0;
    if (turn % 3 === 0)
      return createReadCall(
        `/shop/part${turn % 30}.ts`,
        addLineNumbers(createSourceFile(`part${turn % 30}x`, Math.ceil(chars / 150))),
      );
    const { generate } = samples[(turn + seed) % samples.length] ?? { generate: String };
    return createShellCall(`./step ${turn}`, generate(Math.ceil((100 * chars) / generate(100).length)));
  });
  return formatJsonLines(createClaudeSession(calls, { id: 'SESSION-ID' }));
}

using home = mkdtempDisposableSync(join(tmpdir(), 'caveman-bench-'));

function measureCommand(...args: string[]) {
  const startMs = performance.now();
  const { stdout, stderr, status } = spawnSync(
    process.execPath,
    ['--import', PRINT_USAGE_MODULE, getDistPath('caveman.js'), ...args, '--json'],
    {
      env: { HOME: home.path, USERPROFILE: home.path },
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    },
  );
  if (status !== 0) throw new Error(stderr);
  const seconds = roundNumber((performance.now() - startMs) / 1000, 2);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr);
  const report = JSON.parse(stdout);
  const requests = (report.totals ?? report).requests;
  return {
    requests,
    seconds,
    cpuSeconds: roundNumber((userCPUTime + systemCPUTime) / 1e6, 2),
    peakMB: Math.round(maxRSS / 1024),
  };
}

const emptyHomeMetrics = {
  'learn, no history': measureCommand('learn'),
  'stats, no requests': measureCommand('stats'),
};

const projectDirectory = join(home.path, '.claude', 'projects', 'shop');
const sessions = Array.from({ length: DISTINCT_SESSIONS }, (_, seed) => generateTranscript(seed));
mkdirSync(projectDirectory, { recursive: true });
for (let [count, bytes] = [0, 0]; bytes < Number(options.megabytes) * 1e6; count++) {
  const id = crypto.randomUUID();
  const text = Buffer.from(sessions[count % sessions.length]?.replaceAll('SESSION-ID', id) ?? '');
  writeFileSync(join(projectDirectory, `${id}.jsonl`), text);
  bytes += text.length;
}
const learnMetrics = measureCommand('learn');

const count = Number(options.requests);
const requests = Array.from({ length: count }, (_, index) => ({
  at: Math.round(Date.now() - YEAR_MS * (1 - index / count)),
  session: `session ${Math.floor(index / REQUESTS_PER_SESSION)}`,
}));
while (requests.length > 0) {
  await using _ = await createStoreWithRequests(requests.splice(0, REQUESTS_PER_WRITE), join(home.path, '.caveman'));
}

console.table({
  ...emptyHomeMetrics,
  [`learn, ${options.megabytes} MB`]: learnMetrics,
  'stats, a year': measureCommand('stats'),
});
