// The selector's rules that do not depend on the query, in the order in which they apply. Each has its own fraction of
// the budget, so that no rule can starve another.
import { type Chunk, FAILURE, type Severity, WARNING } from './chunk.ts';
import { findMinorityChunks } from './find-minority-chunks.ts';
import { interleaveRoundRobin } from './interleave-round-robin.ts';
import { findExtremeChunks, findRareChunks, findRareStatusChunks } from './outliers.ts';
import type { ParsedQuery } from './parse-query.ts';
import type { ColumnProfile } from './profile-columns.ts';

const EDGE_CHUNK_COUNT = 3;
/** Failed tests and diagnostics each need their own fix, so none is omitted until they exceed this size. */
export const MAX_WORK_LIST_CHARS = 40_000;

export interface SelectionOptions {
  /** In characters. */
  budget: number;
  parsedQuery: ParsedQuery;
  profiles?: ColumnProfile[];
  /** The fraction of a match's strength that propagates to adjacent chunks. */
  neighborDecay?: number;
  /** The number of context chunks to select on each side of a failure. */
  failureContextSize?: number;
  /**
   * A template group of at most this many chunks is selected in full if the budget allows; a larger group gets one
   * example. Default: 3.
   */
  smallGroupSize?: number;
  /** The maximum number of chunks per template that are selected as query matches or failures. */
  maxPerTemplate?: number;
  /** Whether to select every failure with its context, up to `MAX_WORK_LIST_CHARS`. */
  includeAllFailures?: boolean;
  /**
   * Whether to select the chunks of minority templates. In a log, these include the failures, whatever their language.
   */
  includeMinorityTemplates?: boolean;
  /** The fraction of the budget to fill with chunks that no other rule selects. Default: 0.6. */
  fillRatio?: number;
}

/** Groups chunk indexes by template, smallest group first. Each group is ordered first, last, then the rest. */
function groupByTemplate(chunks: Chunk[]): number[][] {
  const groupsByTemplate = new Map<string, number[]>();
  const indexGroups: number[][] = [];
  chunks.forEach(({ template, isLowPriority }, index) => {
    if (isLowPriority) return;
    const group = template === undefined ? [] : groupsByTemplate.getOrInsert(template, []);
    if (group.push(index) === 1) indexGroups.push(group);
  });
  for (const group of indexGroups) if (group.length > 2) group.splice(1, 0, group.pop() as number);
  return indexGroups.sort((a, b) => a.length - b.length);
}

/**
 * Orders `items` from both ends towards the middle, because output starts with its subject and ends with its outcome.
 */
const orderFromBothEnds = <T>(items: T[]): T[] =>
  items.map((_, index) => items.at(index % 2 ? index >> 1 : -1 - (index >> 1)) as T);

/** Applies the defaults of `options`, and computes the rankings that several rules share. */
export function createRuleInput(chunks: Chunk[], options: SelectionOptions) {
  const { profiles = [], failureContextSize = 0, smallGroupSize = 3, maxPerTemplate = 12, fillRatio = 0.6 } = options;
  const templateGroups = groupByTemplate(chunks);
  const getGroupsBySeverity = (severity: Severity) =>
    orderFromBothEnds(templateGroups.filter(([firstIndex]) => chunks[firstIndex as number]?.severity === severity));
  return {
    ...options,
    chunks,
    profiles,
    failureContextSize,
    smallGroupSize,
    maxPerTemplate,
    fillRatio,
    templateGroups,
    failures: getGroupsBySeverity(FAILURE),
    warnings: getGroupsBySeverity(WARNING),
  };
}

export type RuleInput = ReturnType<typeof createRuleInput>;

export interface SelectionRule<Input = RuleInput> {
  /** The fraction of the budget that the rule may use. Default: no limit of its own. */
  budgetRatio?: number;
  /** If set, the rule also stops when all rules together have used this fraction of the budget. */
  getTotalRatio?: (input: Input) => number;
  isNotable?: boolean;
  /** Returns chunk indexes, most important first. */
  findCandidates: (input: Input) => Iterable<number>;
}

const listWithContext = ({ chunks, failureContextSize }: RuleInput, index: number): number[] =>
  Array.from({ length: failureContextSize * 2 + 1 }, (_, offset) => index + offset - failureContextSize).filter(
    (contextIndex) => chunks[contextIndex] && !chunks[contextIndex].isLowPriority,
  );

function findFailureContext(input: RuleInput): number[] {
  const getChunkLength = (index: number) => (input.chunks[index] as Chunk).text.length;
  return input.failures
    .flatMap(([index = 0]) => listWithContext(input, index))
    .sort((a, b) => getChunkLength(a) - getChunkLength(b));
}

function* iterateWorkList(input: RuleInput): Generator<number> {
  if (!input.includeAllFailures) return;
  yield* interleaveRoundRobin(input.failures, Infinity);
  for (const index of interleaveRoundRobin(input.failures, Infinity)) yield* listWithContext(input, index);
}

const findEdgeChunks = ({ chunks }: RuleInput): number[] =>
  Array.from({ length: EDGE_CHUNK_COUNT }, (_, offset) => [offset, chunks.length - 1 - offset])
    .flat()
    .filter((index) => !chunks[index]?.isLowPriority);

function* iterateRemainingChunks(input: RuleInput): Generator<number> {
  const { templateGroups, failures, maxPerTemplate, smallGroupSize } = input;
  const singletonGroups = templateGroups.filter((group) => group.length === 1);
  yield* interleaveRoundRobin(
    [...orderFromBothEnds(singletonGroups), ...templateGroups.slice(singletonGroups.length)],
    1,
  );
  yield* interleaveRoundRobin(failures, maxPerTemplate);
  yield* interleaveRoundRobin(
    templateGroups.filter((group) => group.length <= smallGroupSize),
    smallGroupSize,
  );
}

export const FAILURE_RULES: Record<string, SelectionRule> = {
  distinctFailures: {
    budgetRatio: 2,
    isNotable: true,
    findCandidates: ({ failures }) => interleaveRoundRobin(failures, 1),
  },
  failureContext: { budgetRatio: 0.25, findCandidates: findFailureContext },
  repeatedFailures: {
    budgetRatio: 0.4,
    isNotable: true,
    findCandidates: ({ failures, smallGroupSize, maxPerTemplate }) =>
      interleaveRoundRobin(failures, Math.min(smallGroupSize, maxPerTemplate)),
  },
  workList: { getTotalRatio: ({ budget }) => MAX_WORK_LIST_CHARS / budget, findCandidates: iterateWorkList },
  rareStatuses: {
    findCandidates: ({ profiles, chunks, budget }) => findRareStatusChunks(profiles, chunks, budget / 2),
  },
  minorityTemplates: {
    findCandidates: ({ includeMinorityTemplates, chunks, templateGroups, budget }) =>
      includeMinorityTemplates ? findMinorityChunks(chunks, templateGroups, budget) : [],
  },
};

export const EVIDENCE_RULES: Record<string, SelectionRule> = {
  extremes: { budgetRatio: 0.2, findCandidates: ({ profiles }) => findExtremeChunks(profiles) },
  rareValues: { budgetRatio: 0.25, isNotable: true, findCandidates: ({ profiles }) => findRareChunks(profiles) },
  distinctWarnings: {
    budgetRatio: 0.6,
    isNotable: true,
    findCandidates: ({ warnings }) => interleaveRoundRobin(warnings, 1),
  },
  edges: { budgetRatio: 0.15, findCandidates: findEdgeChunks },
};

export const FILL_RULES: Record<string, SelectionRule> = {
  largeGroupExamples: {
    budgetRatio: 0.25,
    findCandidates: ({ templateGroups, smallGroupSize }) =>
      interleaveRoundRobin(templateGroups.filter((group) => group.length > smallGroupSize).reverse(), 1),
  },
  remainingChunks: { getTotalRatio: ({ fillRatio }) => fillRatio, findCandidates: iterateRemainingChunks },
};
