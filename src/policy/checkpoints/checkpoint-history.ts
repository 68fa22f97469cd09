// What checkpoints need to know about a conversation. It is kept between requests and only appended to, so a request
// costs as much as its new entries.
import { crc32 } from 'node:zlib';
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import type { Checkpoint, PositionRecord } from '../../store/checkpoints.ts';
import type { Decision } from '../../types/decision.ts';
import { getRetrievedHandle } from '../context-index.ts';
import type { CompactionBoundary } from '../conversation.ts';
import type { KeyedResult } from '../decision-keys.ts';
import { isEvictable } from './is-evictable.ts';
import { CHARS_PER_TOKEN, createPositionCursor, type Position, type PositionCursor } from './scan-positions.ts';
import { appendEvictionNotice, deriveHandle, formatStub, getCallPath, isUnchangedFileNote } from './stub.ts';

/** What Claude Code, OpenCode and Gemini CLI leave in place of a result that they have cleared. */
const CLIENT_STUB = /^\[Old tool result content cleared\]|^<tool_output_masked>|^\[Tool output collapsed/m;
const MAX_CLIENT_STUB_CHARS = 4000;
/** Reports count retrieves of evicted results under this format. */
const EVICTED_FORMAT = 'evicted';

export interface TrackedResult {
  /** Its index in `CheckpointHistory.results`. */
  index: number;
  /** The result's `contentKey`. Empty for a result that is too short to have a key. */
  key: string;
  owner: string;
  keyedResult: KeyedResult;
  /** The decision that was made when the result arrived. */
  decision: Decision | undefined;
  /** The index of the position at which the result arrived. */
  positionIndex: number;
  /** The estimated tokens of the result as it arrived. */
  tokens: number;
  isEvictable: boolean;
  /** The keys of the results that its back-references refer to. */
  sourceKeys: string[];
  stub?: Decision;
}

/** The combined effect of the checkpoints in a history. It is never mutated. */
export interface CheckpointView {
  /** By index in `CheckpointHistory.results`. */
  stubs: ReadonlyMap<number, Decision>;
  /** The position of the last checkpoint. All thinking before it is removed. */
  position?: Position;
  /** The index of the last evicted result, or -1. The next checkpoint normally changes only what follows it. */
  lastEvictedIndex: number;
  savedTokens: number;
  /** What the checkpoints add to `CheckpointHistory.viewChecksum`. */
  checksum: number;
}

const computeViewChecksum = (key: string, decision: Decision | undefined) =>
  decision?.replacement ? crc32(decision.replacement.text, crc32(key)) : 0;

function createReplacingDecision(key: string, text: string, tokensBefore: number, handle?: string): Decision {
  return {
    key,
    replacement: { text },
    handle,
    lossy: handle !== undefined,
    referencedSourceIds: [],
    reason: 'evicted',
    format: EVICTED_FORMAT,
    transforms: [],
    tokensBefore,
    tokensAfter: estimateTokens(text),
  };
}

export function getStub(tracked: TrackedResult): Decision {
  if (tracked.stub) return tracked.stub;
  const {
    key,
    keyedResult: { call, result },
  } = tracked;
  const handle = deriveHandle(tracked.owner + key);
  const text = formatStub(call?.metadata.call, result.text, handle);
  tracked.stub = {
    ...createReplacingDecision(key, text, tracked.tokens, handle),
    evictedDecisionKey: tracked.keyedResult.key,
  };
  return tracked.stub;
}

export class CheckpointHistory {
  readonly cursor: PositionCursor;
  /** Every result entry, in order. */
  readonly results: TrackedResult[] = [];
  /** Every position that an assistant turn follows, in order. */
  readonly positions: Position[] = [];
  /** The records of those positions that have a checkpoint or a withdrawal. */
  readonly checkpointRecords: PositionRecord[] = [];
  /** The handles that the model has retrieved. */
  readonly retrievedHandles = new Set<string>();
  /** Replacements, by result index, for the notes that refer to an evicted read. */
  readonly notices = new Map<number, Decision>();
  view: CheckpointView = { stubs: new Map(), lastEvictedIndex: -1, savedTokens: 0, checksum: 0 };
  /** The results before this index precede a provider-side compaction, so they are not billed. */
  firstVisibleIndex = 0;
  /** Whether the conversation gets no more checkpoints, other than repairs. */
  isClosed = false;
  hasUnreproducibleResult = false;
  /** Sums, so that an eviction updates them without a pass over the history. */
  inputChecksum = 0;
  viewChecksum = 0;
  readonly #indexByKey = new Map<string, number>();
  readonly #lastReadIndexByPath = new Map<string, number>();

  constructor(owner: string) {
    this.cursor = createPositionCursor(owner);
  }

  addResult(keyedResult: KeyedResult, decision: Decision | undefined, sourceKeys: string[]): void {
    const { contentKey: key = '', call, result } = keyedResult;
    const index = this.results.length;
    const tokens =
      (decision?.replacement ? decision.tokensAfter : decision?.tokensBefore) || result.text.length / CHARS_PER_TOKEN;
    const positionIndex = this.positions.length;
    this.results.push({
      index,
      key,
      owner: this.cursor.owner,
      keyedResult,
      decision,
      positionIndex,
      tokens,
      isEvictable: isEvictable(keyedResult),
      sourceKeys,
    });
    if (key) this.#indexByKey.getOrInsert(key, index);
    this.inputChecksum += crc32(key);
    this.viewChecksum += computeViewChecksum(key, decision);
    this.hasUnreproducibleResult ||= decision?.isUnreproducible === true;
    this.isClosed ||= result.text.length < MAX_CLIENT_STUB_CHARS && CLIENT_STUB.test(result.text);
    if (!call) return;

    const handle = getRetrievedHandle(call);
    if (handle) this.retrievedHandles.add(handle);
    const path = call.metadata.call.name === 'Read' && getCallPath(call.metadata.call);
    if (!path) return;
    if (!isUnchangedFileNote(result.text)) {
      if (!result.isError) this.#lastReadIndexByPath.set(path, index);
      return;
    }
    const evictedHandle = this.view.stubs.get(this.#lastReadIndexByPath.get(path) ?? -1)?.handle;
    if (evictedHandle)
      this.notices.set(index, createReplacingDecision('', appendEvictionNotice(result.text, evictedHandle), tokens));
  }

  addCompactionBoundary({ id }: CompactionBoundary): void {
    // Such a compaction requires the turns that were kept after it to stay unchanged.
    if (id) this.isClosed = true;
    this.firstVisibleIndex = this.results.length;
  }

  /** Returns the thinking before `position` that no checkpoint has removed. */
  countThinkingTokens({ thinkingTokens }: Position): number {
    return thinkingTokens - (this.view.position?.thinkingTokens ?? 0);
  }

  getResult(key: string): TrackedResult | undefined {
    return this.results[this.#indexByKey.get(key) ?? -1];
  }

  /** Returns `view` with `checkpoint`, made at `position`, applied to it. */
  computeView({ evictedKeys }: Checkpoint, position: Position): CheckpointView {
    const view = { ...this.view, stubs: new Map(this.view.stubs), position };
    view.checksum += crc32(position.key);
    for (const key of evictedKeys) {
      const index = this.#indexByKey.get(key) ?? -1;
      const tracked = this.results[index];
      if (!tracked || view.stubs.has(index)) continue;
      const stub = getStub(tracked);
      view.stubs.set(index, stub);
      view.lastEvictedIndex = Math.max(view.lastEvictedIndex, index);
      view.savedTokens += stub.tokensBefore - stub.tokensAfter;
      view.checksum += computeViewChecksum(key, stub) - computeViewChecksum(key, tracked.decision);
    }
    return view;
  }
}
