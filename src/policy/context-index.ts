// An index of what the model has received up to some point in a request: the texts that back-references may refer to,
// and which results had omissions or were retrieved.
import { compareOriginals } from '../engine/dedup/compare-originals.ts';
import { type DeduplicationResult, deduplicateLines } from '../engine/dedup/deduplicate-lines.ts';
import { addTextsToIndex, createLineIndex, type LineIndex, type NamedText } from '../engine/dedup/line-index.ts';
import { estimateTokens } from '../engine/estimate-tokens.ts';
import { SAVED_OUTPUT } from '../engine/protect/printed-file.ts';
import type { Decision } from '../types/decision.ts';
import { incrementCount } from '../util/increment-count.ts';
import { type CallMetadata, hashText } from './call-metadata.ts';
import { type CallClassification, collectArgumentStrings } from './classify-call.ts';
import { WORKER_THRESHOLD_CHARS } from './compress-with-deadline.ts';
import type { CompactionBoundary } from './conversation.ts';
import type { KeyedCall, KeyedResult } from './decision-keys.ts';
import { HANDLE_PATTERN } from './marker.ts';
import { REPEATS_TRANSFORM } from './transforms.ts';

/** Back-references reach at least this far, which is a context window of a million tokens. */
const MAX_INDEXED_CHARS = 4_000_000;
const MIN_SOURCE_CHARS = 80;
/** An agent names the file to which it saved a long result within this many characters. */
const SAVED_OUTPUT_NOTICE_CHARS = 600;
const MIN_RETRIEVES_FOR_BACKOFF = 2;

interface Source {
  call: KeyedCall;
  /** The 1-based position of the call among the calls with the same tool, label and full label. */
  toolOrdinal: number;
  labelOrdinal: number;
  fullLabelOrdinal: number;
  /** The result as the model sees it, and its original. Absent when the source is the call's own arguments. */
  text?: string;
  original?: string;
  /** The 1-based position of the text among the texts of the call's result. */
  partOrdinal?: number;
  /** The key of the result, by which a checkpoint evicts it. */
  resultKey?: string;
  /** A protected source gets no new back-references. Those that predate its rule stay valid. */
  isProtected?: boolean;
}

const textIndexes = new WeakMap<object, LineIndex>();
const replacementIds = new WeakMap<Decision, string>();
/** Equal for calls that request the same output. It never equals a label, which has no line break. */
const getRequestKey = ({ fullLabel, signature }: CallMetadata) => `\n${fullLabel ?? signature}`;
const formatOrdinal = (n: number) =>
  `${n}${(Math.floor(n / 10) % 10 !== 1 && ['th', 'st', 'nd', 'rd'][n % 10]) || 'th'}`;

export class ContextIndex {
  /** The number of pixel-mode pages in the conversation. */
  imagePageCount = 0;
  readonly #sources = new Map<string, Source>();
  readonly #sourceByCall = new Map<KeyedCall, Source>();
  #unindexedIds: string[] = [];
  readonly #labelCounts = new Map<string, number>();
  readonly #latestResultIdByRequest = new Map<string, string>();
  readonly #toolCounts = new Map<string, number>();
  /** For each call signature, the last turn in which its result had an omission or a back-reference. */
  readonly #lastOmissionTurn = new Map<string, number>();
  readonly #formatByHandle = new Map<string, string>();
  readonly #callBySavedOutput = new Map<string, CallMetadata>();
  readonly #retrievedHandles = new Set<string>();
  readonly #conversationKey: object;
  /** Ends each source id after a compaction boundary that has an id. */
  #boundarySuffix = '';

  constructor(conversationKey: object = {}) {
    this.#conversationKey = conversationKey;
  }

  addCall(call: KeyedCall): void {
    const { label, call: entry } = call.metadata;
    const source = {
      call,
      isProtected: call.isProtected,
      toolOrdinal: incrementCount(this.#toolCounts, entry.name),
      labelOrdinal: incrementCount(this.#labelCounts, label),
      fullLabelOrdinal: incrementCount(this.#labelCounts, getRequestKey(call.metadata)),
    };
    this.#sourceByCall.set(call, source);
    this.#addSource(call.id + call.metadata.signature, source);
    const handle = getRetrievedHandle(call);
    if (handle) this.#retrievedHandles.add(handle);
  }

  addResult(
    { call, contentKey: key, result, partOrdinal, isProtected }: KeyedResult,
    decision: Decision | undefined,
  ): void {
    this.imagePageCount += decision?.replacement?.images?.length ?? 0;
    if (decision?.lossy && decision.handle) this.#formatByHandle.set(decision.handle, decision.format);
    if (!call || !key) return;
    const savedOutputPath = SAVED_OUTPUT.exec(result.text.slice(0, SAVED_OUTPUT_NOTICE_CHARS))?.[0];
    if (savedOutputPath) this.#callBySavedOutput.getOrInsert(savedOutputPath, call.metadata);
    if (decision && (decision.lossy || decision.transforms.includes(REPEATS_TRANSFORM)))
      this.#lastOmissionTurn.set(call.metadata.signature, call.turnNumber);
    const text = decision?.replacement?.text;
    const id =
      decision && text !== undefined ? replacementIds.getOrInsertComputed(decision, () => hashText(key + text)) : key;
    const callSource = this.#sourceByCall.get(call);
    if (!callSource) return;
    this.#addSource(id, {
      ...callSource,
      text: text ?? result.text,
      original: result.text,
      partOrdinal,
      resultKey: key,
      isProtected,
    });
    this.#latestResultIdByRequest.set(getRequestKey(call.metadata), id);
  }

  #addSource(id: string, source: Source): void {
    this.#sources.set(id, source);
    this.#unindexedIds.push(id);
  }

  addCompactionBoundary({ id }: CompactionBoundary): void {
    this.#boundarySuffix = id ? `@${id}` : '';
    for (const map of [this.#sources, this.#sourceByCall, this.#labelCounts, this.#toolCounts]) map.clear();
  }

  /**
   * A back-reference may name a call by its ordinal, so the ordinal is part of the id. Stored decisions contain these
   * ids.
   */
  #formatSourceId(id: string): string {
    return `${id}#${this.#sources.get(id)?.toolOrdinal}${this.#boundarySuffix}`;
  }

  /** Returns the keys of the results among `referencedSourceIds`. */
  getReferencedResultKeys(referencedSourceIds: readonly string[]): string[] {
    return referencedSourceIds.flatMap((id) => this.#sources.get(id.slice(0, id.lastIndexOf('#')))?.resultKey ?? []);
  }

  /** Prevents back-references to the results that `stubs` replace. */
  removeEvictedResults(stubs: Decision[]): void {
    const keys = new Set<unknown>(stubs.map(({ key }) => key));
    for (const [id, { resultKey }] of this.#sources) if (keys.has(resultKey)) this.#sources.delete(id);
    for (const { handle, format } of stubs) if (handle) this.#formatByHandle.set(handle, format);
  }

  hasAllSources(referencedSourceIds: readonly string[]): boolean {
    return referencedSourceIds.every(
      (sourceId) => this.#formatSourceId(sourceId.slice(0, sourceId.lastIndexOf('#'))) === sourceId,
    );
  }

  /** Returns true if the back-references were created before a compaction whose kept turns must be unchanged. */
  predatesCompaction([sourceId]: readonly string[]): boolean {
    return sourceId !== undefined && !sourceId.endsWith(this.#boundarySuffix);
  }

  /** Returns true if the call repeats one from the previous turn whose result had an omission or a back-reference. */
  isRepeatedCall({ metadata, turnNumber }: KeyedCall): boolean {
    return this.#lastOmissionTurn.get(metadata.signature) === turnNumber - 1;
  }

  /** Returns the classification of `call`. If it reads the saved output of another call, that call's rules also apply. */
  classifyCall({ metadata }: KeyedCall): CallClassification {
    const savedOutputPath = SAVED_OUTPUT.exec(metadata.argumentStrings.join(' '))?.[0];
    const origin = this.#callBySavedOutput.get(savedOutputPath ?? '');
    if (!origin || origin.verbatimBelowChars <= metadata.verbatimBelowChars) return metadata;
    return { ...metadata, verbatimBelowChars: origin.verbatimBelowChars };
  }

  getRetrievedFormat(call: KeyedCall): string | undefined {
    return this.#formatByHandle.get(getRetrievedHandle(call) ?? '');
  }

  /**
   * Returns true if at least `MIN_RETRIEVES_FOR_BACKOFF`, and at least a third, of the lossy replacements of `format`
   * were retrieved.
   */
  hasHighRetrievalRate(format: string): boolean {
    const handles = [...this.#formatByHandle].filter(([, handleFormat]) => handleFormat === format);
    const retrievedCount = handles.filter(([handle]) => this.#retrievedHandles.has(handle)).length;
    return retrievedCount >= MIN_RETRIEVES_FOR_BACKOFF && 3 * retrievedCount >= handles.length;
  }

  /** Pass `original` if `text` is a lossy replacement. */
  deduplicateText(text: string, currentCall: KeyedCall | undefined, original?: string): DeduplicationResult {
    const describeSource = (id: string) => {
      const source = this.#sources.get(id);
      return source && this.#describeSource(source, currentCall);
    };
    const deduplicated =
      (original && currentCall && this.#compareWithEarlierRun(text, original, currentCall)) ||
      deduplicateLines(text, this.#updateTextIndex(), describeSource, original);
    return {
      ...deduplicated,
      referencedSourceIds: deduplicated.referencedSourceIds.map((id) => this.#formatSourceId(id)),
    };
  }

  #compareWithEarlierRun(text: string, original: string, call: KeyedCall): DeduplicationResult | undefined {
    const id = this.#latestResultIdByRequest.get(getRequestKey(call.metadata)) ?? '';
    const source = this.#sources.get(id);
    const description = source && source.call !== call && this.#describeSource(source, call);
    if (!description || !source.text || !source.original) return undefined;
    const compared = compareOriginals(
      { text, original },
      { text: source.text, original: source.original },
      description,
    );
    if (!compared) return undefined;
    return { text: compared, referencedSourceIds: [id], savedTokens: estimateTokens(text) - estimateTokens(compared) };
  }

  /** Returns undefined if no description of a readable length fits only `source`. */
  #describeSource(source: Source, currentCall: KeyedCall | undefined): string | undefined {
    if (source.isProtected) return undefined;
    const callName = source.call === currentCall ? 'this call' : this.#nameCall(source, currentCall?.metadata);
    const isPart = source.partOrdinal && source.call.resultCount > 1;
    return callName && isPart ? `part ${source.partOrdinal} of ${callName}` : callName;
  }

  #nameCall({ call: { metadata }, labelOrdinal, fullLabelOrdinal }: Source, current: CallMetadata | undefined) {
    const { label, fullLabel } = metadata;
    const requestKey = getRequestKey(metadata);
    const [labelCount = 0, requestCount = 0] = [label, requestKey].map((key) => this.#labelCounts.get(key));
    const formatName = (name: string, ordinal: number, otherCallCount: number) =>
      `${otherCallCount > 1 ? formatOrdinal(ordinal) : 'earlier'} ${name}`;
    if (labelCount > requestCount && fullLabel && fullLabel !== label)
      return formatName(fullLabel, fullLabelOrdinal, requestCount - Number(current?.fullLabel === fullLabel));
    if (labelCount > requestCount && label.includes('…')) return undefined;
    return formatName(label, labelOrdinal, labelCount - Number(current?.label === label));
  }

  #updateTextIndex(): LineIndex {
    let textIndex = textIndexes.get(this.#conversationKey);
    // Rebuild the index, or a client that keeps rewriting its history would fill it with stale text.
    if (
      !textIndex ||
      textIndex.charCount > 2 * MAX_INDEXED_CHARS ||
      textIndex.sourceIds.size > 2 * this.#sources.size + 64
    ) {
      textIndex = createLineIndex();
      textIndexes.set(this.#conversationKey, textIndex);
      this.#unindexedIds = [...this.#sources.keys()];
    }
    const latestFirst: [string, NamedText[]][] = [];
    let chars = 0;
    for (const id of this.#unindexedIds.splice(0).reverse()) {
      const source = this.#sources.get(id);
      if (!source || source.isProtected || textIndex.sourceIds.has(id)) continue;
      const texts = listNamedTexts(source).filter(isWorthIndexing);
      for (const [, text] of texts) chars += text.length;
      if (chars > MAX_INDEXED_CHARS) break;
      latestFirst.push([id, texts]);
    }
    for (const [id, texts] of latestFirst.reverse()) addTextsToIndex(textIndex, id, texts);
    return textIndex;
  }
}

function listNamedTexts({ call, text }: Source): NamedText[] {
  if (text !== undefined) return [['output', text]];
  return collectArgumentStrings(call.metadata.call.input).map(([key, value]) => [
    /^\w{1,30}$/.test(key) ? key : 'input',
    value,
  ]);
}

const isWorthIndexing = ([, { length }]: NamedText) => length >= MIN_SOURCE_CHARS && length < WORKER_THRESHOLD_CHARS;

export const getRetrievedHandle = ({ metadata }: KeyedCall): string | undefined =>
  metadata.isRetrieveCall ? HANDLE_PATTERN.exec(metadata.argumentStrings.join(' '))?.[0] : undefined;
