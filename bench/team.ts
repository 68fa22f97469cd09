// Measures requests per second of one and of two replicas on one Postgres database, and the storage that results use.
// Requires a build and the Postgres server binaries. Usage: node bench/team.ts [SECONDS]
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { computeMedian } from './proxy-comparison/median.ts';

// The test helpers are untyped, so they are imported dynamically.
const importTestSupport = (name: string) => import(new URL(`../test/support/${name}.ts`, import.meta.url).href);
const { createAnthropicRequest, createToolExchange, createNoisyLog, createSourceFile } =
  await importTestSupport('conversation');
const { startServer } = await importTestSupport('start-server');
const { startPostgres } = await importTestSupport('postgres');
const { sendHttpRequest, createEncryptionKey, SHARED_TOKEN, startReplica } = await importTestSupport('team');
const { createProxyEnv } = await importTestSupport('test-proxy');

const DURATION_SECONDS = Number(process.argv[2] ?? 10);
const WARM_UP_SECONDS = 3;
const CLIENT_COUNT = 32;
const TURN_COUNT = 20;
const TABLES = ['originals', 'decisions', 'requests'];

interface Replica extends AsyncDisposable {
  url: string;
  child: { pid: number };
}

let seed = 0;
let resultBytes = 0;

/** Alternates between a log, which is compressed and stored, and a source file, which passes through. */
function generateExchange(): object[] {
  const isLog = ++seed % 2 === 0;
  const lines = isLog && createNoisyLog(seed, 100).split('\n');
  // Random ids keep the log from compressing better than real ones do.
  const text = lines
    ? lines.map((line: string) => `${line} trace=${crypto.randomUUID().slice(0, 13)}`).join('\n')
    : createSourceFile(`f${seed}x`, 30);
  resultBytes += text.length;
  return createToolExchange(text, isLog ? {} : { name: 'Read', input: { file_path: `f${seed}.ts` } });
}

/** /proc reports CPU time in ticks of 10 ms. */
function readCpuMs({ child }: Replica): number {
  if (process.platform !== 'linux') return Number.NaN;
  const fields = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(' ');
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

/**
 * Each request has one new result and goes to the next replica, round robin. Resolves to the duration of each request.
 */
async function runConversations(replicas: Replica[], seconds: number): Promise<number[]> {
  const agent = new Agent({ keepAlive: true });
  const headers = { 'x-cave-api-key': SHARED_TOKEN, 'x-api-key': 'sk-ant-made-up' };
  const [durations, endMs] = [[] as number[], performance.now() + 1000 * seconds];
  async function runClient(_: unknown, index: number): Promise<void> {
    for (let turn = 0, messages: object[] = []; performance.now() < endMs; turn++) {
      messages = [...(turn % TURN_COUNT ? messages : []), ...generateExchange()];
      const startMs = performance.now();
      const url = `${replicas[(index + turn) % replicas.length]?.url}/v1/messages`;
      const { status } = await sendHttpRequest(url, { body: createAnthropicRequest(messages), headers, agent });
      if (status !== 200) throw new Error(`A request returned HTTP ${status}; expected 200.`);
      durations.push(performance.now() - startMs);
    }
  }
  await Promise.all(Array.from({ length: CLIENT_COUNT }, runClient));
  agent.destroy();
  return durations;
}

await using postgres = await startPostgres({ fsync: true });
await using provider = await startServer((_request: unknown, response: import('node:http').ServerResponse) =>
  response.writeHead(200, { 'content-type': 'application/json' }).end('{"usage":{"input_tokens":9,"output_tokens":9}}'),
);
const database = await postgres.createDatabase();
const env = {
  CAVEMAN_AUTH_TOKEN: SHARED_TOKEN,
  CAVEMAN_MIDDLEWARE_DATABASE_URL: database,
  CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: createEncryptionKey(),
};

for (const replicaCount of [1, 2]) {
  await using cleanup = new AsyncDisposableStack();
  const replicas: Replica[] = [];
  while (replicas.length < replicaCount) replicas.push(cleanup.use(await startReplica(createProxyEnv(provider, env))));
  const getTotalCpuMs = () => replicas.reduce((sum, replica) => sum + readCpuMs(replica), 0);
  await runConversations(replicas, WARM_UP_SECONDS);
  const [startMs, initialCpuMs] = [performance.now(), getTotalCpuMs()];
  const durations = await runConversations(replicas, DURATION_SECONDS);
  const requestsPerSecond = (1000 * durations.length) / (performance.now() - startMs);
  const cpuMsPerRequest = (getTotalCpuMs() - initialCpuMs) / durations.length;
  const medianMs = computeMedian(durations);
  console.log(
    `${replicaCount} replica(s): ${requestsPerSecond.toFixed(0)} requests/s, median ${medianMs.toFixed(0)} ms, ${cpuMsPerRequest.toFixed(1)} ms of replica CPU a request`,
  );
}

const [{ stored }] = await postgres.query(database, 'SELECT count(*)::int AS stored FROM originals');
console.log(
  `${seed} results of ${(resultBytes / seed).toFixed(0)} bytes on average, ${stored} with an original. Per million, with indexes:`,
);
let totalBytes = 0;
for (const table of TABLES) {
  const [{ bytes }] = await postgres.query(database, `SELECT pg_total_relation_size('${table}')::float AS bytes`);
  totalBytes += bytes;
  console.log(`  ${table}: ${(bytes / seed / 1000).toFixed(2)} GB`);
}
console.log(`  in all: ${(totalBytes / seed / 1000).toFixed(2)} GB`);
