// Replays a session through a proxy turn by turn. Where the recorded agent later used text that the proxy omitted, the
// replay is charged for a retrieve: one extra request that returns the full original.

import type { Entry } from '../../src/policy/conversation.ts';
import { HANDLE_PATTERN } from '../../src/policy/marker.ts';
import { RETRIEVE_CALL_TOKENS } from '../../src/policy/request-savings.ts';
import { computeUsageCost, getPromptTokens } from '../../src/pricing/cost.ts';
import { getModelProfile } from '../../src/pricing/model-profile.ts';
import { containsSubstring, type UsedText, UsedTextTracker } from '../../src/reports/learn/used-text-tracker.ts';
import {
  type Block,
  countExactTokens,
  createRequestBuilder,
  getBlockText,
  getToolResults,
  type Message,
  MODEL,
  type ModelRequest,
  type Session,
} from './messages.ts';
import type { MockProvider } from './mock-provider.ts';
import { ProviderSimulator } from './provider-simulator.ts';
import type { RunningProxy } from './proxy-process.ts';

const RATES = getModelProfile(MODEL).rates;
/** Longer than any cache lifetime. */
const SESSION_GAP_MS = 7_200_000;
const THIRD_PARTY_HANDLE_PATTERN = /(?<=hash=)\w+/;

const toEntry = ({ type, id = '', name = '', input, text = '' }: Block): Entry =>
  type === 'tool_use' ? { kind: 'call', id, name, input } : { kind: 'assistant', text };

/** For each message, returns the texts that it used from earlier results, with the call id of each source. */
function findUsedTexts({ system = '', messages }: Session): UsedText<string>[][] {
  const tracker = new UsedTextTracker<string>();
  tracker.addMessage({ kind: 'user', text: system });
  return messages.map(({ role, content }) => {
    if (role === 'assistant') return tracker.consumeUsedText(content.map(toEntry));
    for (const block of content) {
      if (block.tool_use_id) tracker.addResult(block.tool_use_id, getBlockText(block));
      else tracker.addMessage(toEntry(block));
    }
    return [];
  });
}

/** The provider requires the thinking since the last user prompt to be sent back. */
function countOpenLoopThinking({ messages }: ModelRequest): number {
  const blockLists = messages.map(({ content }) => (Array.isArray(content) ? content : []));
  const promptIndex = messages.findLastIndex(
    ({ role }, index) => role === 'user' && !blockLists[index]?.some(({ tool_use_id }) => tool_use_id),
  );
  return blockLists
    .slice(promptIndex + 1)
    .flat()
    .filter(({ type }) => type === 'thinking').length;
}

function createRetrieveExchange(retrieveTool: string, replacement = '', original = '') {
  const id = `toolu_${crypto.randomUUID().replaceAll('-', '')}`;
  const handle = (HANDLE_PATTERN.exec(replacement) ?? THIRD_PARTY_HANDLE_PATTERN.exec(replacement))?.[0] ?? '';
  return {
    call: { type: 'tool_use', id, name: retrieveTool, input: { handle } },
    result: { type: 'tool_result', tool_use_id: id, content: original },
  };
}

let nextSessionStartMs = Date.now();

/** Computes the proxy-independent data once, and returns a function that replays `session` through one proxy. */
export function createSessionReplayer(provider: MockProvider, session: Session) {
  const { id: sessionId, messages, tokenScale = 1 } = session;
  const tokenCountCache = new Map<string, number>();
  const countTokens = (text: string) =>
    Math.round(tokenScale * tokenCountCache.getOrInsertComputed(text, countExactTokens));
  const [usedTextsByMessage, originals] = [findUsedTexts(session), getToolResults(session)];
  let nowMs = nextSessionStartMs;
  const turns = messages.flatMap(({ role }, index) => {
    const reply = messages[index + 1]?.role === 'assistant' ? messages[index + 1] : undefined;
    nowMs = Math.max(nowMs, nextSessionStartMs + (reply?.at ?? 0));
    return role === 'user' ? { index, reply: reply?.content, nowMs } : [];
  });
  nextSessionStartMs = nowMs + SESSION_GAP_MS;

  return async ({ url, retrieveTool }: RunningProxy) => {
    const buildRequest = createRequestBuilder(session, retrieveTool);
    const [directProvider, proxiedProvider] = [new ProviderSimulator(countTokens), new ProviderSimulator(countTokens)];
    const score = {
      turnCount: turns.length,
      directCost: 0,
      cost: 0,
      directPromptTokens: 0,
      promptTokens: 0,
      usedTextCount: 0,
      hiddenTextCount: 0,
      retrieveCount: 0,
      prefixBreakCount: 0,
      rejectedCount: 0,
      delays: [] as number[],
    };
    const history: Message[] = [];

    async function sendHistory(reply: Block[] | undefined, nowMs: number): Promise<Map<string, string>> {
      const request = buildRequest(history);
      const computeUsage = (upstreamRequest: ModelRequest) => {
        const { usage, hasChangedHistory, isRejected } = proxiedProvider.simulateRequest(upstreamRequest, nowMs);
        score.cost += computeUsageCost(usage, RATES).input;
        score.promptTokens += getPromptTokens(usage);
        score.prefixBreakCount += Number(hasChangedHistory);
        score.rejectedCount += Number(
          isRejected || countOpenLoopThinking(upstreamRequest) < countOpenLoopThinking(request),
        );
        return usage;
      };
      const { upstreamRequest, addedMs } = await provider.compareRequest(url, request, {
        sessionId,
        reply,
        nowMs,
        computeUsage,
      });
      score.delays.push(addedMs);
      return getToolResults(upstreamRequest);
    }

    let messageCount = 0;
    for (const { index, reply, nowMs } of turns) {
      history.push(...messages.slice(messageCount, index + 1));
      messageCount = index + 1;
      const { usage } = directProvider.simulateRequest(buildRequest(messages.slice(0, messageCount)), nowMs);
      score.directCost += computeUsageCost(usage, RATES).input;
      score.directPromptTokens += getPromptTokens(usage);

      const visibleResults = await sendHistory(reply, nowMs);
      const [usedTexts = [], visibleTexts] = [usedTextsByMessage[index + 1], [...visibleResults.values()]];
      const hiddenTexts = usedTexts.filter(({ text }) => !containsSubstring(visibleTexts, text));
      const exchanges = [...new Set(hiddenTexts.map(({ source }) => source))].map((callId) =>
        createRetrieveExchange(retrieveTool, visibleResults.get(callId), originals.get(callId)),
      );
      score.usedTextCount += usedTexts.length;
      score.hiddenTextCount += hiddenTexts.length;
      score.retrieveCount += exchanges.length;
      if (exchanges.length > 0) {
        history.push({ role: 'assistant', content: exchanges.map(({ call }) => call) });
        history.push({ role: 'user', content: exchanges.map(({ result }) => result) });
        score.cost += exchanges.length * RETRIEVE_CALL_TOKENS * tokenScale * RATES.output;
        await sendHistory(reply, nowMs);
      }
      proxiedProvider.bindReply(reply ?? []);
    }
    return score;
  };
}
