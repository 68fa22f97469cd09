// The main benchmark: compares the caveman-ts proxy with a pass-through baseline and any other proxy in one run. Run
// `npm run build` first.
import { spawnSync } from 'node:child_process';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Command, Option } from 'commander';
import { parseSince } from '../src/reports/parse-since.ts';
import { formatTable } from '../src/reports/text-table.ts';
import { getDistPath } from '../src/util/package-paths.ts';
import { UserError } from '../src/util/user-error.ts';
import { readCases, readHistorySessions, readSessions } from './proxy-comparison/inputs.ts';
import { CACHE_TTLS, type CacheTtl } from './proxy-comparison/messages.ts';
import { createProxyConfigs } from './proxy-comparison/proxy-process.ts';
import { type Metrics, runLoadSuite, runOutputsSuite, runSessionsSuite } from './proxy-comparison/suites.ts';

interface Options {
  sessions?: string;
  prefix?: string;
  ttl?: CacheTtl;
  load: boolean;
  outputs?: string;
  since?: string;
  limit: string;
  proxy?: string[];
  retrieveTool?: string[];
  json?: boolean;
}

/** The other scripts in this directory. A file that has an export is a helper module, not a benchmark. */
const BENCHMARK_NAMES = globSync('*.ts', { cwd: import.meta.dirname })
  .filter((name) => name !== 'main.ts' && !/^export /m.test(readFileSync(join(import.meta.dirname, name), 'utf8')))
  .map((name) => basename(name, '.ts'))
  .sort();

const collectOption = (value: string, previousValues: string[] = []) => [...previousValues, value];

function runNamedBenchmark(benchmarkName: string, args: string[]): void {
  if (!BENCHMARK_NAMES.includes(benchmarkName))
    throw new UserError(`Unknown benchmark "${benchmarkName}". Choose from ${BENCHMARK_NAMES.join(', ')}.`);
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, `${benchmarkName}.ts`), ...args], {
    stdio: 'inherit',
  });
  process.exitCode = status ?? 1;
}

function formatSuiteTable(title: string, metricsByProxy: Record<string, Metrics>): string {
  const columns = Object.values(metricsByProxy);
  const rows = Object.keys(columns[0] ?? {}).map((metricName) => [
    metricName,
    ...columns.map((metrics) => String(metrics[metricName] ?? '–')),
  ]);
  return `${formatTable([title, ...Object.keys(metricsByProxy)], rows)}\n`;
}

async function runProxyComparison(options: Options): Promise<void> {
  if (!existsSync(getDistPath('caveman-proxy.js')))
    throw new UserError('dist/caveman-proxy.js does not exist. Run: npm run build');
  const proxies = createProxyConfigs(options.proxy ?? [], options.retrieveTool ?? []);
  const cases = options.outputs ? readCases(options.outputs) : [];
  const explicitSessions = options.sessions
    ? readSessions(options.sessions, options.prefix)
    : options.outputs
      ? []
      : undefined;
  const sessions = explicitSessions ?? (await readHistorySessions(parseSince(options.since), Number(options.limit)));
  for (const session of sessions) session.cacheTtl = options.ttl ?? session.cacheTtl;

  const report: Record<string, Record<string, Metrics>> = {};
  const reportSuite = (title: string, metricsByProxy: Record<string, Metrics>) => {
    report[title] = metricsByProxy;
    if (!options.json) console.log(formatSuiteTable(title, metricsByProxy));
  };
  if (sessions.length > 0) reportSuite('sessions', await runSessionsSuite(proxies, sessions));
  if (cases.length > 0) reportSuite('outputs', await runOutputsSuite(proxies, cases));
  if (sessions.length > 0 && options.load) reportSuite('load', await runLoadSuite(proxies, sessions));
  if (options.json) console.log(JSON.stringify(report, null, 2));
}

await new Command('npm run bench --')
  .description(
    'Replays recorded traffic through each proxy to a mock provider on loopback. docs/benchmarks.md has the method.',
  )
  .argument('[area]', `run another benchmark instead: ${BENCHMARK_NAMES.join(', ')}`)
  .argument('[args...]', "that benchmark's own arguments")
  .option('--sessions <directory>', 'recorded sessions, instead of your agent history')
  .option('--prefix <text>', 'only the recorded sessions whose file name starts with this text')
  .addOption(new Option('--ttl <lifetime>', "the cache lifetime, instead of each session's own").choices(CACHE_TTLS))
  .option('--no-load', 'skip the throughput test')
  .option('--outputs <directory>', 'tool outputs, with their cases.jsonl')
  .option('--since <when>', 'replay only the history sessions since this time')
  .option('--limit <count>', 'replay at most this many of the latest history sessions', '40')
  .option(
    '--proxy <name=command>',
    'another proxy, which listens on $PORT and sends to $UPSTREAM; repeatable',
    collectOption,
  )
  .option('--retrieve-tool <name=tool>', "the name of that proxy's retrieve tool; repeatable", collectOption)
  .option('--json', 'print the metrics as JSON')
  .passThroughOptions()
  .action((benchmarkName: string | undefined, args: string[], options: Options) =>
    benchmarkName ? runNamedBenchmark(benchmarkName, args) : runProxyComparison(options),
  )
  .parseAsync()
  .catch((error) => {
    if (!(error instanceof UserError)) throw error;
    console.error(`bench: ${error.message}`);
    process.exitCode = 1;
  });
