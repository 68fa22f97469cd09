// Supports "Stable history": read-through access to one owner's decisions for one request, cache first, then store.
import type { LRUCache } from 'lru-cache';
import type { Mode } from '../config/proxy-settings.ts';
import {
  claimSharedDecision,
  type DecisionOrigin,
  enqueuePassthroughDecision,
  findDecisions,
  findUnstoredDecisions,
  recordOutagePassthrough,
  restoreDecisions,
  saveDecision,
  touchDecisions,
} from '../store/decisions.ts';
import { enqueuePreview, prepareOriginalInserts, touchOriginals } from '../store/originals.ts';
import { readCounter, StoreFullError } from '../store/quota.ts';
import type { SqlQuery } from '../store/sql.ts';
import { OPERATOR_OWNER, type Store } from '../store/store.ts';
import type { Decision } from '../types/decision.ts';
import { createPassthroughDecision } from './compute-decision.ts';
import type { Conversation, ToolResultEntry } from './conversation.ts';
import type { KeyedEntry } from './decision-keys.ts';

const TOUCH_INTERVAL_MS = 3_600_000;
/** After this many decisions in one request, passthroughs no longer get a transaction each. */
const MAX_UNBATCHED_DECISIONS = 100;

/** The epoch in which each decision, and each lossy decision's original, was last confirmed to be stored. */
const decisionEpochs = new WeakMap<Decision, string>();
const originalEpochs = new WeakMap<Decision, string>();
/** How often a confirmed decision was found missing, as after the store was deleted or restored from a backup. */
let dataLossCount = 0;

export class DecisionRepository {
  /** The store's first failure. After it, this request does not wait for another write. */
  failure: unknown;
  /** A store that is locked or out of space can still be read, so reads stop only after a read has failed. */
  #hasReadFailed = false;
  readonly #loaded = new Map<string, Decision | undefined>();
  readonly #created = new Set<Decision>();
  readonly #store: Store;
  readonly #cache: LRUCache<string, Decision>;
  readonly #origin: Omit<DecisionOrigin, 'tool'>;
  #pruneCount: number | undefined;
  #saveCount = 0;

  constructor(store: Store, cache: LRUCache<string, Decision>, origin: Omit<DecisionOrigin, 'tool'>) {
    this.#store = store;
    this.#cache = cache;
    this.#origin = origin;
  }

  /** Loads the decisions for `keys` in one batch. Afterwards, `isLoaded` tells for which keys the lookup succeeded. */
  async loadDecisions(keys: string[]): Promise<void> {
    const uncachedKeys: string[] = [];
    for (const key of keys) {
      const cached = this.#cache.get(this.#origin.owner + key);
      if (cached) this.#loaded.set(key, cached);
      else uncachedKeys.push(key);
    }
    const stored =
      uncachedKeys.length > 0 &&
      (await this.#tryRead(() => findDecisions(this.#store, this.#origin.owner, uncachedKeys)));
    if (!stored) return;
    for (const key of uncachedKeys) this.#loaded.set(key, undefined);
    for (const decision of stored) this.#cacheDecision(decision);
  }

  /**
   * Loads the decisions for the results in `keyedEntries`. Where format 1 decided a result under its `contentKey`, that
   * becomes its `key`: always if the model has seen the result, and otherwise for the first conversation that claims it.
   */
  async loadResultDecisions(keyedEntries: KeyedEntry[], mode: Mode, dryRun: boolean): Promise<void> {
    const { owner } = this.#origin;
    const keyedResults = keyedEntries.filter((keyedEntry) => keyedEntry.kind === 'result');
    await this.loadDecisions(
      keyedResults.flatMap(({ key, contentKey = key }) => {
        if (!key || !contentKey) return [];
        return key === contentKey || this.#cache.has(owner + key) ? key : [key, contentKey];
      }),
    );
    for (const keyedResult of keyedResults) {
      const { key, contentKey, isNew } = keyedResult;
      if (!key || !contentKey || this.getDecision(key) || !this.getDecision(contentKey)) continue;
      if (isNew && mode === 'record') continue;
      const claim = (query: SqlQuery) => claimSharedDecision(query, owner, contentKey, key);
      if (!dryRun && !isNew) this.#store.writeQueue.enqueue(claim);
      if (dryRun || !isNew || (await this.#tryWrite(() => this.#store.sql.transaction(claim))) !== false)
        keyedResult.key = contentKey;
    }
  }

  isLoaded(key: string): boolean {
    return this.#loaded.has(key);
  }

  getDecision(key: string): Decision | undefined {
    return this.#loaded.get(key);
  }

  /**
   * Persists `candidateDecision`, with `text` as its original if it is lossy. Resolves to the stored decision, which
   * may be a concurrent writer's; to 'full' if the texts do not fit; or to a passthrough if the store fails.
   */
  async saveDecision(candidateDecision: Decision, text: string, tool: string): Promise<Decision | 'full'> {
    const { handle, lossy } = candidateDecision;
    const original = lossy && handle ? { handle, text, kind: 'copy' as const } : undefined;
    const epoch = await this.#getEpoch();
    const persistedDecision = await this.#tryWrite(() =>
      saveDecision(this.#store, { ...this.#origin, tool }, candidateDecision, original).catch((error) =>
        error instanceof StoreFullError ? ('full' as const) : Promise.reject(error),
      ),
    );
    if (!persistedDecision) return this.#resolveFailedSave(candidateDecision, tool);
    if (persistedDecision === 'full') return persistedDecision;
    if (persistedDecision === candidateDecision && epoch) {
      this.#created.add(candidateDecision);
      for (const epochs of [decisionEpochs, originalEpochs]) epochs.set(candidateDecision, epoch);
    }
    // Only the dashboard shows previews, and it reads a local store.
    const isLocal = this.#origin.owner === OPERATOR_OWNER && this.#store.sql.name === 'sqlite';
    if (persistedDecision === candidateDecision && handle && !lossy && isLocal)
      enqueuePreview(this.#store, OPERATOR_OWNER, handle, text);
    return this.#cacheDecision(persistedDecision);
  }

  /**
   * Queues the write of a passthrough if the request has many new results, and otherwise returns undefined. The caller
   * must then call `retainDecisions`, which commits it and detects a concurrent writer's decision.
   */
  tryBatchDecision(candidateDecision: Decision, tool: string): Decision | undefined {
    if (++this.#saveCount <= MAX_UNBATCHED_DECISIONS || candidateDecision.replacement || this.failure) return undefined;
    const decision = this.recordPassthrough(candidateDecision, tool);
    this.#created.delete(decision);
    return decision;
  }

  /** The process that held the lock may have decided the same result, so the key is looked up once more. */
  async #resolveFailedSave({ key, handle }: Decision, tool: string): Promise<Decision> {
    await this.loadDecisions([key]);
    const concurrentDecision = this.#cache.get(this.#origin.owner + key);
    if (concurrentDecision) return concurrentDecision;
    const passthroughDecision = createPassthroughDecision(key, 'store_down');
    recordOutagePassthrough(this.#store, { ...this.#origin, tool }, passthroughDecision, handle);
    return this.#cacheDecision(passthroughDecision);
  }

  /** Records a passthrough decision without waiting for the store. A concurrent decision in this process wins. */
  recordPassthrough(passthroughDecision: Decision, tool: string): Decision {
    const concurrentDecision = this.#cache.get(this.#origin.owner + passthroughDecision.key);
    if (concurrentDecision) return concurrentDecision;
    enqueuePassthroughDecision(this.#store, { ...this.#origin, tool }, passthroughDecision);
    this.#created.add(passthroughDecision);
    return this.#cacheDecision(passthroughDecision);
  }

  /**
   * Marks the replayed decisions as in use, and stores again those that were pruned or lost. Resolves to false if the
   * store has a different decision for one of them, which is then evicted from the cache: the request must start over.
   */
  async retainDecisions(decisions: Map<ToolResultEntry, Decision>, { entries }: Conversation): Promise<boolean> {
    const [store, { owner }] = [this.#store, this.#origin];
    const replayed = new Map<Decision, ToolResultEntry>();
    // A protocol that supplies the keys reconciles the store with its client.
    for (const [result, decision] of decisions)
      if (!result.key && !this.#created.has(decision)) replayed.set(decision, result);
    if (replayed.size === 0 || this.failure) return true;
    if (this.#saveCount > MAX_UNBATCHED_DECISIONS) await store.writeQueue.flush();
    await this.#detectDataLoss([...replayed.keys()]);
    const epoch = await this.#getEpoch();
    const unconfirmed = [...replayed.keys()].filter((decision) => decisionEpochs.get(decision) !== epoch);
    if (!epoch || unconfirmed.length === 0) return true;

    const staleDecisions = await this.#tryWrite(async () => {
      const decodedDecisions = unconfirmed.filter(
        ({ replacement, isUnreproducible }) => replacement || !isUnreproducible,
      );
      let unstored = await findUnstoredDecisions(store, owner, decodedDecisions);
      if (unstored.length > 0) {
        const toolNames = new Map(entries.flatMap((entry) => (entry.kind === 'call' ? [[entry.id, entry.name]] : [])));
        const getOrigin = (decision: Decision) => ({
          ...this.#origin,
          tool: toolNames.get(replayed.get(decision)?.callId ?? '') ?? '',
        });
        await store.writeQueue.flush();
        await restoreDecisions(
          store,
          unstored.map((decision) => [getOrigin(decision), decision]),
        );
        unstored = await findUnstoredDecisions(store, owner, unstored);
      }
      await touchDecisions(
        store,
        owner,
        unconfirmed.flatMap(({ key, replacement, isUnreproducible }) => (replacement || isUnreproducible ? key : [])),
      );
      for (const decision of unconfirmed) decisionEpochs.set(decision, epoch);
      return unstored;
    });
    for (const decision of staleDecisions ?? []) {
      decisionEpochs.delete(decision);
      this.#cache.delete(owner + decision.key);
    }
    return !staleDecisions?.length;
  }

  /** Starts a new epoch if the first or the last confirmed replacement in `decisions` is no longer stored. */
  async #detectDataLoss(decisions: Decision[]): Promise<void> {
    const epoch = await this.#getEpoch();
    const isConfirmed = (decision: Decision) => decision.replacement && decisionEpochs.get(decision) === epoch;
    const samples = [decisions.find(isConfirmed) ?? [], decisions.findLast(isConfirmed) ?? []].flat();
    const unstored = await this.#tryRead(() => findUnstoredDecisions(this.#store, this.#origin.owner, samples));
    if (unstored?.length) dataLossCount++;
  }

  /** Marks the originals of replayed markers as in use, and restores those that were pruned or lost. */
  async retainOriginals(replayed: [Decision, text: string][]): Promise<void> {
    const epoch = replayed.length > 0 && (await this.#getEpoch());
    const unconfirmed = replayed.filter(([decision]) => originalEpochs.get(decision) !== epoch);
    if (!epoch || unconfirmed.length === 0) return;
    await this.#tryWrite(async () => {
      const missingHandles = await touchOriginals(
        this.#store,
        unconfirmed.flatMap(([{ handle }]) => handle ?? []),
      );
      const originals = unconfirmed.flatMap(([{ handle = '', evictedDecisionKey: decisionKey }, text]) =>
        missingHandles.has(handle) ? { handle, text, kind: 'copy' as const, decisionKey } : [],
      );
      // The markers are already in the history, so the originals are stored even when the store is full.
      const insertOriginals = await prepareOriginalInserts(this.#store, this.#origin.owner, originals, Infinity);
      if (originals.length > 0) await this.#store.sql.transaction(insertOriginals, { flush: true });
      for (const [decision] of unconfirmed) originalEpochs.set(decision, epoch);
    });
  }

  /** Returns a value that changes after every prune, every loss of data and every `TOUCH_INTERVAL_MS`. */
  async #getEpoch(): Promise<string | undefined> {
    this.#pruneCount ??= await this.#tryRead(() => readCounter(this.#store.sql.query, 'prunes'));
    if (this.#pruneCount === undefined) return undefined;
    return `${this.#pruneCount} ${dataLossCount} ${Math.floor(Date.now() / TOUCH_INTERVAL_MS)}`;
  }

  #cacheDecision(decision: Decision): Decision {
    this.#cache.set(this.#origin.owner + decision.key, decision);
    this.#loaded.set(decision.key, decision);
    return decision;
  }

  async #tryRead<Result>(operation: () => Promise<Result>): Promise<Result | undefined> {
    if (this.#hasReadFailed) return undefined;
    return operation().catch((error) => {
      this.#hasReadFailed = true;
      this.failure ??= error;
      return undefined;
    });
  }

  async #tryWrite<Result>(operation: () => Promise<Result>): Promise<Result | undefined> {
    if (this.failure) return undefined;
    return operation().catch((error) => {
      this.failure = error;
      return undefined;
    });
  }
}
