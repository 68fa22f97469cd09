// The three benchmark suites. Each starts new proxy processes. Proxies are interleaved item by item, so that machine
// load affects them equally.
import stripAnsi from 'strip-ansi';
import { createProgressBar } from '../../src/cli/progress-bar.ts';
import { computePercent, roundNumber, sumNumbers } from '../../src/reports/format-numbers.ts';
import type { OutputCase } from './inputs.ts';
import { countExactTokens, createRequestBuilder, getToolResults, type Session } from './messages.ts';
import { type MockProvider, measureFirstByteMs, startMockProvider } from './mock-provider.ts';
import { type ProxyConfig, type RunningProxy, startProxyProcess } from './proxy-process.ts';
import { createSessionReplayer } from './replay-session.ts';

const CLIENT_COUNT = 8;
const COST_REGRESSION_RATIO = 1.01;

export type Metrics = Record<string, number | null>;

function computeLatencyMetrics(delays: number[]): Metrics {
  const sorted = delays.toSorted((a, b) => a - b);
  const getPercentile = (quantile: number) => roundNumber(sorted[Math.floor(quantile * sorted.length)] ?? 0, 2);
  return { p50Ms: getPercentile(0.5), p99Ms: getPercentile(0.99) };
}

async function runSuite<Item, Score extends { delays: number[] }>(
  proxies: ProxyConfig[],
  items: Item[],
  createScorer: (provider: MockProvider, item: Item) => (proxy: RunningProxy) => Promise<Score>,
  summarizeScores: (sumScores: (getValue: (score: Score) => number) => number, scores: Score[]) => Metrics,
): Promise<Record<string, Metrics>> {
  using cleanup = new DisposableStack();
  const [provider, bar] = [cleanup.use(await startMockProvider()), cleanup.use(createProgressBar('Replaying'))];
  const scores = new Map<RunningProxy, Score[]>();
  for (const proxy of proxies) scores.set(cleanup.use(await startProxyProcess(proxy, provider.url)), []);
  for (const [index, item] of items.entries()) {
    const scoreProxy = createScorer(provider, item);
    for (const [proxy, proxyScores] of scores) proxyScores.push(await scoreProxy(proxy));
    bar.update(index + 1, items.length);
  }
  const computeMetrics = ({ getPeakMemoryMB, startMs }: RunningProxy, proxyScores: Score[]) => ({
    ...summarizeScores((getValue) => sumNumbers(proxyScores.map(getValue)), proxyScores),
    ...computeLatencyMetrics(proxyScores.flatMap(({ delays }) => delays)),
    peakMB: getPeakMemoryMB(),
    startMs,
  });
  return Object.fromEntries(
    [...scores].map(([proxy, proxyScores]) => [proxy.name, computeMetrics(proxy, proxyScores)]),
  );
}

export const runSessionsSuite = (proxies: ProxyConfig[], sessions: Session[]) =>
  runSuite(proxies, sessions, createSessionReplayer, (sumScores, scores) => {
    const [turnCount, requestCount] = [
      sumScores(({ turnCount }) => turnCount),
      sumScores(({ delays }) => delays.length),
    ];
    const directPromptTokens = sumScores(({ directPromptTokens }) => directPromptTokens);
    const [totalDirectCost, needs] = [
      sumScores(({ directCost }) => directCost),
      sumScores(({ usedTextCount }) => usedTextCount),
    ];
    return {
      sessions: sessions.length,
      turns: turnCount,
      requests: requestCount,
      meanPromptTokens: Math.round(directPromptTokens / turnCount),
      billSavedPct: computePercent(totalDirectCost - sumScores(({ cost }) => cost), totalDirectCost),
      contextSavedPct: computePercent(
        directPromptTokens - sumScores(({ promptTokens }) => promptTokens),
        directPromptTokens,
      ),
      worstPct: Math.min(...scores.map(({ cost, directCost }) => computePercent(directCost - cost, directCost) ?? 0)),
      extraRequestsPct: computePercent(requestCount - turnCount, turnCount),
      needs,
      needsVisiblePct: needs
        ? roundNumber(100 - (100 * sumScores(({ hiddenTextCount }) => hiddenTextCount)) / needs, 2)
        : null,
      retrieves: sumScores(({ retrieveCount }) => retrieveCount),
      costlier: sumScores(({ cost, directCost }) => Number(cost > COST_REGRESSION_RATIO * directCost)),
      prefixBreaks: sumScores(({ prefixBreakCount }) => prefixBreakCount),
      rejected: sumScores(({ rejectedCount }) => rejectedCount),
    };
  });

function createCaseScorer(provider: MockProvider, { task, tool, output, evidence }: OutputCase) {
  const [id, tokensBefore] = [crypto.randomUUID(), countExactTokens(output)];
  const call = { type: 'tool_use', id: `toolu_${id.replaceAll('-', '')}`, ...tool };
  const messages = [
    { role: 'user', content: [{ type: 'text', text: task }] },
    { role: 'assistant', content: [call] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, content: output }] },
  ];
  return async ({ url, retrieveTool }: RunningProxy) => {
    const buildRequest = createRequestBuilder({ id, messages }, retrieveTool);
    await provider.compareRequest(url, buildRequest(messages.slice(0, 1)), { sessionId: id, reply: [call] });
    const { upstreamRequest, addedMs } = await provider.compareRequest(url, buildRequest(messages), { sessionId: id });
    const sentText = getToolResults(upstreamRequest).get(call.id) ?? '';
    const plainText = stripAnsi(sentText);
    return {
      tokensBefore,
      tokensAfter: countExactTokens(sentText),
      isAnswerable: evidence.every((text) => plainText.includes(text)),
      delays: [addedMs],
    };
  };
}

export const runOutputsSuite = (proxies: ProxyConfig[], cases: OutputCase[]) =>
  runSuite(proxies, cases, createCaseScorer, (sumScores) => {
    const tokens = sumScores(({ tokensBefore }) => tokensBefore);
    return {
      cases: cases.length,
      tokens,
      sentPct: computePercent(
        sumScores(({ tokensAfter }) => tokensAfter),
        tokens,
      ),
      answerablePct: computePercent(
        sumScores(({ isAnswerable }) => Number(isAnswerable)),
        cases.length,
      ),
      netPct: computePercent(
        sumScores(({ tokensBefore, tokensAfter, isAnswerable }) => tokensAfter + (isAnswerable ? 0 : tokensBefore)),
        tokens,
      ),
    };
  });

/**
 * Returns each request of `session` as a list of shared, pre-serialized buffers, because all complete bodies may not
 * fit in memory.
 */
function serializeRequestParts(session: Session, retrieveTool: string): Buffer[][] {
  const buildRequest = createRequestBuilder(session, retrieveTool);
  const bodyPrefix = Buffer.from(JSON.stringify(buildRequest([])).slice(0, -']}'.length));
  const serializedMessages = session.messages.map(({ role, content }) =>
    Buffer.from(`${JSON.stringify({ role, content })},`),
  );
  return session.messages.flatMap((message, index) => {
    const bodySuffix = Buffer.from(`${JSON.stringify(buildRequest([message]).messages[0])}]}`);
    return message.role === 'user' ? [[bodyPrefix, ...serializedMessages.slice(0, index), bodySuffix]] : [];
  });
}

/** Measures throughput with `CLIENT_COUNT` concurrent sessions, one proxy at a time. */
export async function runLoadSuite(proxies: ProxyConfig[], sessions: Session[]): Promise<Record<string, Metrics>> {
  using provider = await startMockProvider();
  const metricsByProxy: Record<string, Metrics> = {};
  for (const proxyConfig of proxies) {
    const workItems = sessions.map((session) => ({
      id: session.id,
      bodies: serializeRequestParts(session, proxyConfig.retrieveTool),
    }));
    const queue = workItems.values();
    using proxy = await startProxyProcess(proxyConfig, provider.url);
    const runClient = async () => {
      for (const { id, bodies } of queue)
        for (const parts of bodies) await measureFirstByteMs(proxy.url, Buffer.concat(parts), id);
    };
    const startMs = performance.now();
    await Promise.all(Array.from({ length: CLIENT_COUNT }, runClient));
    const seconds = (performance.now() - startMs) / 1000;
    const requestsPerSecond = roundNumber(sumNumbers(workItems.map(({ bodies }) => bodies.length)) / seconds);
    metricsByProxy[proxy.name] = { clients: CLIENT_COUNT, requestsPerSecond, peakMB: proxy.getPeakMemoryMB() };
  }
  return metricsByProxy;
}
