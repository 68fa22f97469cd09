// A conversation that is sent through the production policy request by request, as the proxy would receive it.
import type { ContextWindow } from '../../agents/history/read-context-windows.ts';
import type { CheckpointOptions } from '../../policy/checkpoints/checkpoint-request.ts';
import { type CompressionContext, compressConversation } from '../../policy/compress-conversation.ts';
import type { Entry, ToolResultEntry } from '../../policy/conversation.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import type { Decision } from '../../types/decision.ts';
import { estimateEntryTokens } from './turn-usage.ts';
import type { UsedText } from './used-text-tracker.ts';

export class SimulatedConversation {
  /** Those of the last request. */
  decisions = new Map<ToolResultEntry, Decision>();
  readonly #context: CompressionContext;
  readonly #contextWindow: ContextWindow;
  readonly #entries: Entry[] = [];
  readonly #results = new Set<ToolResultEntry>();
  #breakpointResults: ToolResultEntry[] = [];

  constructor(context: CompressionContext, contextWindow: ContextWindow) {
    this.#context = context;
    this.#contextWindow = contextWindow;
  }

  appendEntries(entries: Entry[]): void {
    for (const entry of entries) {
      this.#entries.push(entry);
      if (entry.kind === 'result') this.#results.add(entry);
    }
  }

  /** Appends a reply that retrieves each of `sources`, and the results. */
  appendRetrieves(sources: ToolResultEntry[]): void {
    const retrieves = sources.map((source) => ({ source, id: `call_${crypto.randomUUID()}` }));
    this.appendEntries([
      ...retrieves.map(({ source, id }): Entry => {
        const handle = this.decisions.get(source)?.handle ?? id;
        return { kind: 'call', id, name: RETRIEVE_TOOL_NAME, input: { handle } };
      }),
      ...retrieves.map(({ source, id }): Entry => ({ kind: 'result', callId: id, text: source.text })),
    ]);
  }

  /**
   * Resolves to the request's savings and to the callback for its usage. `unchangedTokens` is the estimated size of the
   * history that the provider can still read from its cache, and is finite only at a checkpoint.
   */
  async sendRequest(model: string, options: CheckpointOptions | undefined) {
    const { retrieve = 'callable', forgetful } = this.#contextWindow;
    const conversation = { entries: [...this.#entries], retrieve, forgetful, model, conversationKey: this };
    const { decisions, savings, checkpoints } = await compressConversation(this.#context, conversation, {
      mode: 'compress',
      deadlineMs: Infinity,
      checkpoints: options,
    });
    const checkpoint = checkpoints?.computeSavings({}, true);
    const unchangedTokens = checkpoint?.cause ? this.#countCachedTokens(decisions) : Infinity;
    [this.decisions, this.#breakpointResults] = [decisions, checkpoints?.breakpointResults ?? []];
    return { savings: { ...savings, checkpoint }, unchangedTokens, recordResponse: checkpoints?.recordResponse };
  }

  /** Returns the tokens up to the last cache breakpoint that precedes every result that `newDecisions` change. */
  #countCachedTokens(newDecisions: Map<ToolResultEntry, Decision>): number {
    let [cachedTokens, tokenCount] = [0, 0];
    for (const entry of this.#entries) {
      const isResult = entry.kind === 'result';
      const replacement = isResult ? this.decisions.get(entry)?.replacement : undefined;
      if (isResult && replacement?.text !== newDecisions.get(entry)?.replacement?.text) break;
      tokenCount += estimateEntryTokens(replacement ? { kind: 'user', text: replacement.text } : entry);
      if (isResult && this.#breakpointResults.includes(entry)) cachedTokens = tokenCount;
    }
    return cachedTokens;
  }

  /** Returns the results that the model would have to retrieve, because the last request lacks some of `usedTexts`. */
  findHiddenSources(usedTexts: UsedText<ToolResultEntry>[]): ToolResultEntry[] {
    const hiddenSources = new Set<ToolResultEntry>();
    for (const { text, source } of usedTexts) {
      const showsText = (result: ToolResultEntry) =>
        (this.decisions.get(result)?.replacement ?? result).text.includes(text);
      const isSourceVisible = this.#results.has(source) && (!this.decisions.get(source)?.lossy || showsText(source));
      if (!isSourceVisible && !hiddenSources.has(source) && !this.#results.values().some(showsText))
        hiddenSources.add(source);
    }
    return [...hiddenSources];
  }
}
