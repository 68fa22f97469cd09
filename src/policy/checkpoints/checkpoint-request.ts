// Replays the checkpoints in one request's history, and decides whether the request makes one.
//
// Claude binds thinking to the exact history before it, so a checkpoint must apply to just those branches whose replies
// were produced under it. Each position therefore gets one durable decision, a checkpoint or none, before its first
// request leaves. Every retry, fork and replica at that position follows it.
import type { CheckpointPolicy } from '../../config/proxy-settings.ts';
import { getModelProfile } from '../../pricing/model-profile.ts';
import type { Checkpoint, PositionRecord } from '../../store/checkpoints.ts';
import type { Original } from '../../store/originals.ts';
import type { Decision } from '../../types/decision.ts';
import type { Conversation, ToolResultEntry } from '../conversation.ts';
import type { ConversationState } from '../conversation-state.ts';
import type { KeyedEntry, KeyedResult } from '../decision-keys.ts';
import { type CheckpointHistory, getStub } from './checkpoint-history.ts';
import { planCheckpoint, RECENT_RESULT_COUNT } from './plan-checkpoint.ts';
import type { PositionRepository } from './position-repository.ts';
import { createResponseHandlers, getViewTotals, type ResponseHandlers } from './response-handlers.ts';
import { type Position, scanPositions } from './scan-positions.ts';

/** After this many misses in a row, the conversation is taken to have no cache. */
const MAX_MISS_COUNT = 3;

export interface CheckpointOptions {
  /** Which checkpoints this request may make. Existing ones are always replayed, and `off` still allows a repair. */
  policy: CheckpointPolicy;
  /** The time of the request, in epoch milliseconds. */
  now: number;
  /** How long the provider caches this request's prompt. */
  cacheTtlMs: number;
  /** Whether the request pays the higher write price of an extended cache lifetime. */
  isLongTtl?: boolean;
  /** Set if the provider drops the thinking of earlier turns itself, so that removing it saves nothing. */
  isThinkingDropped?: boolean;
  /** Set if the request can change no earlier turn, so that it makes no repair either. */
  isReplayOnly?: boolean;
  /** Set if the provider has rejected this history. The request then makes a repair, if one would change anything. */
  isRejected?: boolean;
  /** Set if this request is being resent because its checkpoint was withdrawn. */
  withdrawnCause?: Checkpoint['cause'];
}

/** What the caller needs to apply a request's checkpoints, and to report how the provider responded. */
export interface CheckpointOutcome extends ResponseHandlers {
  /** The thinking in this many leading entries must be removed. */
  thinkingEntryCount: number;
  /** The last evicted results, after which the prompt should be cached, most important first. */
  breakpointResults: ToolResultEntry[];
  /** Set if the request has a checkpoint of its own that the provider has not accepted yet. */
  provisionalCause?: Checkpoint['cause'];
  /** Whether the history may differ from what the model saw, so that a rejection calls for a repair. */
  isRepairable: boolean;
}

interface RequestContext {
  conversation: Conversation;
  state: Pick<ConversationState, 'contextIndex' | 'lossyDecisions' | 'checkpointHistory'>;
  repository: PositionRepository;
  options: CheckpointOptions;
  dryRun: boolean;
}

export class CheckpointRequest {
  /** The stubs of the request's own checkpoint, each with its original. Set by `finishRequest`. */
  ownEvictions: [Decision, string][] = [];
  readonly #context: RequestContext;
  readonly #history: CheckpointHistory;
  #records = new Map<string, PositionRecord>();
  /** The positions that this request's new entries pass, last first. */
  #pendingPositions: Position[] = [];
  #position: Position | undefined;
  /** The record of the last position that the model has answered. */
  #previous: PositionRecord | undefined;
  /** Whether the model saw different results at that position, though the client sent the same ones. */
  #isViewChanged = false;

  constructor(context: RequestContext) {
    this.#context = context;
    this.#history = context.state.checkpointHistory;
  }

  async loadPositions(keyedEntries: KeyedEntry[]): Promise<void> {
    const { conversation, repository } = this.#context;
    const keyedResults = keyedEntries.filter((keyedEntry) => keyedEntry.kind === 'result');
    const { answeredPositions, currentPosition } = scanPositions(
      conversation.entries,
      keyedResults,
      this.#history.cursor,
    );
    // Until a result is long enough to have a key, nothing can be replaced, so positions are not recorded.
    if (this.#history.inputChecksum !== 0 || keyedResults.some(({ key }) => key)) {
      this.#position = currentPosition;
      const positions = answeredPositions.concat(currentPosition ?? []);
      this.#records = await repository.loadPositions(
        positions.map(({ key }) => key),
        this.#history.checkpointRecords,
      );
    }
    this.#pendingPositions = answeredPositions.reverse();
  }

  /** Applies the checkpoints that precede the next result. Call it before that result is decided. */
  replayCheckpoints(): void {
    const history = this.#history;
    const { contextIndex, lossyDecisions } = this.#context.state;
    while (this.#pendingPositions.at(-1)?.resultCount === history.results.length) {
      const position = this.#pendingPositions.pop() as Position;
      const record = this.#records.get(position.key);
      history.positions.push(position);
      if (record?.checkpoint || record?.isWithdrawn) history.checkpointRecords.push(record);
      history.isClosed ||= record?.isWithdrawn === true;
      if (record?.checkpoint) {
        history.view = history.computeView(record.checkpoint, position);
        const evictions = this.#getEvictions(record.checkpoint);
        lossyDecisions.push(...evictions);
        contextIndex.removeEvictedResults(evictions.map(([stub]) => stub));
      }
      this.#previous = record;
      this.#isViewChanged =
        record?.response?.inputChecksum === history.inputChecksum &&
        record.response.viewChecksum !== history.viewChecksum + history.view.checksum;
    }
  }

  addResult(keyedResult: KeyedResult, decision: Decision | undefined): void {
    const sourceKeys = this.#context.state.contextIndex.getReferencedResultKeys(decision?.referencedSourceIds ?? []);
    this.#history.addResult(keyedResult, decision, sourceKeys);
  }

  /** Decides the request's own position, and adds the stubs of all its checkpoints to `decisions`. */
  async finishRequest(decisions: Map<ToolResultEntry, Decision>): Promise<CheckpointOutcome> {
    this.replayCheckpoints();
    const { conversation, repository, options, dryRun } = this.#context;
    const [history, position] = [this.#history, this.#position];
    const record = position && (await this.#decidePosition(position));
    const view = position && record?.checkpoint ? history.computeView(record.checkpoint, position) : history.view;
    if (record?.checkpoint) this.ownEvictions = this.#getEvictions(record.checkpoint);
    // The entries are looked up again, because a re-parsed entry is a new object.
    const results = view.stubs.size > 0 ? conversation.entries.filter((entry) => entry.kind === 'result') : [];
    for (const replacements of [view.stubs, history.notices])
      for (const [index, decision] of replacements) decisions.set(results[index] as ToolResultEntry, decision);

    // A warm checkpoint reads the previous evicted region from the cache, and writes its own.
    const cachedViews = record?.checkpoint?.cause === 'warm' ? [history.view, view] : [view];
    const hasThinking = position !== undefined && history.countThinkingTokens(position) > 0;
    return {
      thinkingEntryCount: view.position?.entryCount ?? 0,
      breakpointResults: [...new Set(cachedViews.flatMap(({ lastEvictedIndex }) => results[lastEvictedIndex] ?? []))],
      provisionalCause: record?.response ? undefined : record?.checkpoint?.cause,
      isRepairable:
        record !== undefined &&
        !record.checkpoint &&
        !this.#isVerified() &&
        !options.isReplayOnly &&
        (hasThinking || history.results.length > RECENT_RESULT_COUNT),
      ...createResponseHandlers({
        repository,
        now: options.now,
        withdrawnCause: options.withdrawnCause,
        cacheTtlMs: options.cacheTtlMs,
        record: dryRun ? undefined : record,
        previous: this.#previous,
        isUserTurn: position?.isUserTurn ?? false,
        cause: this.#getCause(),
        model: conversation.model ?? '',
        inputChecksum: history.inputChecksum,
        viewChecksum: history.viewChecksum + view.checksum,
        totalsBefore: getViewTotals(history.view, options.isThinkingDropped),
        totals: getViewTotals(view, options.isThinkingDropped),
      }),
    };
  }

  /** Returns true if the provider is known to have produced the last reply after exactly this history. */
  #isVerified(): boolean {
    const previous = this.#previous;
    // A branch that passed a position while the proxy was bypassed may not have followed its decision.
    const isAmbiguous = previous?.checkpoint || previous?.isWithdrawn || this.#history.hasUnreproducibleResult;
    return previous?.response !== undefined && !this.#isViewChanged && !isAmbiguous;
  }

  /** Returns the cause that a checkpoint would have, or undefined if the state of the provider's cache is unknown. */
  #getCause(): Checkpoint['cause'] | undefined {
    const { options, conversation } = this.#context;
    if (options.isRejected || this.#isViewChanged) return 'repair';
    if (!this.#previous?.response) return undefined;
    const { at, response } = this.#previous;
    const isExpired =
      options.now - at > Math.max(response.cacheTtlMs, 2 * (response.observedTtlMs ?? 0)) ||
      response.model !== (conversation.model ?? '') ||
      response.missCount >= MAX_MISS_COUNT;
    return isExpired ? 'expired' : 'warm';
  }

  #getEvictions({ evictedKeys }: Checkpoint): [stub: Decision, original: string][] {
    return evictedKeys.flatMap((key) => {
      const tracked = this.#history.getResult(key);
      return tracked ? [[getStub(tracked), tracked.keyedResult.result.text]] : [];
    });
  }

  #planCheckpoint(position: Position, mayEvict: boolean): Checkpoint | undefined {
    const { options, conversation } = this.#context;
    const [history, cause] = [this.#history, this.#getCause()];
    if (!cause || options.isReplayOnly || (position.isInThinkingLoop && !options.isRejected)) return undefined;
    const isAllowed =
      mayEvict &&
      !history.isClosed &&
      conversation.retrieve === 'callable' &&
      !conversation.forgetful &&
      !conversation.opaque &&
      (options.policy === 'auto' || (options.policy === 'expired' && cause !== 'warm'));
    const { rates, tokenScale } = getModelProfile(conversation.model);
    const writeRate = options.isLongTtl ? rates.cacheWrite1h : rates.cacheWrite;
    const readToRewriteRatio = rates.cacheRead / (writeRate - rates.cacheRead);
    const planned = isAllowed
      ? planCheckpoint(history, position, {
          cause,
          readToRewriteRatio,
          tokenScale,
          isThinkingDropped: options.isThinkingDropped,
        })
      : undefined;
    const hasThinking = history.countThinkingTokens(position) > 0;
    return planned ?? (cause === 'repair' && hasThinking ? { cause, evictedKeys: [] } : undefined);
  }

  async #decidePosition(position: Position): Promise<PositionRecord | undefined> {
    const { options, repository, dryRun } = this.#context;
    const stored = this.#records.get(position.key);
    if (dryRun || (stored && (stored.checkpoint || !options.isRejected))) return stored;

    // Removing only leading thinking is valid for every branch, so that kind of repair may replace an accepted decision.
    const checkpoint = this.#planCheckpoint(position, !stored?.response && !stored?.isWithdrawn);
    if (stored && !checkpoint) return stored;
    const record = {
      key: position.key,
      at: options.now,
      revision: stored ? stored.revision + 1 : 0,
      checkpoint,
      isWithdrawn: stored?.isWithdrawn ?? false,
    };
    // Where no concurrent request can evict anything, the record is first written with the provider's response.
    if (!checkpoint && (position.isInThinkingLoop || position.resultCount <= RECENT_RESULT_COUNT)) return record;
    const originals = (checkpoint ? this.#getEvictions(checkpoint) : []).map(
      ([{ handle = '', evictedDecisionKey: decisionKey }, text]): Original => ({
        handle,
        text,
        kind: 'copy',
        decisionKey,
      }),
    );
    return repository.savePosition(record, originals, { ...record, checkpoint: this.#planCheckpoint(position, false) });
  }
}
