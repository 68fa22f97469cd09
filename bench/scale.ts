// Measures time to first byte as the history and a result grow tenfold, and the effect of a large result on concurrent
// requests.
import { formatTable } from '../src/reports/text-table.ts';
import { computeMedian } from './proxy-comparison/median.ts';
import { measureFirstByteMs } from './proxy-comparison/mock-provider.ts';
import { createProxyConfigs, startProxyProcess } from './proxy-comparison/proxy-process.ts';
import {
  buildRequestBody,
  generateLog,
  generateTurnJson,
  startSinkProvider,
} from './proxy-comparison/synthetic-traffic.ts';

const TIMED_TURNS = 15;
const LOG_LINES_PER_MB = 17_500;

using provider = await startSinkProvider();
const rows = new Map<string, string[]>();
const recordMetric = (name: string, value: number | null) => rows.getOrInsert(name, []).push(value?.toFixed(1) ?? '–');
const proxies = createProxyConfigs([], []);

for (const proxyConfig of proxies) {
  using proxy = await startProxyProcess(proxyConfig, provider.url);
  let turnsJson = '';
  const durations: number[] = [];
  for (let turn = 1; turn <= 2000; turn++) {
    turnsJson += generateTurnJson(turn);
    const body = buildRequestBody(turnsJson);
    durations.push(await measureFirstByteMs(proxy.url, body, 'long'));
    if (turn === 200 || turn === 2000)
      recordMetric(
        `turn ${turn} (${(body.length / 1e6).toFixed(1)} MB), ms`,
        computeMedian(durations.slice(-TIMED_TURNS)),
      );
  }
  recordMetric('peak after that, MB', proxy.getPeakMemoryMB());

  for (const megabytes of [1, 10]) {
    let isDone = false;
    const largeRequest = measureFirstByteMs(
      proxy.url,
      buildRequestBody(generateTurnJson(0, generateLog(megabytes, megabytes * LOG_LINES_PER_MB))),
      'large',
    ).finally(() => {
      isDone = true;
    });
    const concurrentDurations: number[] = [];
    while (!isDone) concurrentDurations.push(await measureFirstByteMs(proxy.url, buildRequestBody(''), 'small'));
    recordMetric(`a ${megabytes} MB log, ms`, await largeRequest);
    recordMetric(`slowest request beside the ${megabytes} MB log, ms`, Math.max(...concurrentDurations));
  }
  recordMetric('peak after all, MB', proxy.getPeakMemoryMB());
}
console.log(
  formatTable(
    ['', ...proxies.map(({ name }) => name)],
    [...rows].map(([name, values]) => [name, ...values]),
  ),
);
