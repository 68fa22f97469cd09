// The pipeline for every text, including nested text: strip ANSI codes, split the envelope, parse, render the lossless
// and lossy candidates, and keep the best.
import { estimateTokens } from './estimate-tokens.ts';
import type { Format, ParsedDocument, RenderContext } from './format.ts';
import { detectFormat } from './formats/index.ts';
import { parseListing } from './line-numbers.ts';
import { getPrintedFileThreshold } from './protect/printed-file.ts';
import { isWorkList } from './protect/work-list.ts';
import { AGENT_TRUNCATION_NOTICE, formatNoteLine, isCompressed } from './render/markers.ts';
import { type ParsedQuery, parseQuery } from './select/parse-query.ts';
import { MAX_WORK_LIST_CHARS } from './select/selection-rules.ts';
import { SourceText } from './source-text.ts';
import { splitEnvelope } from './split-envelope.ts';
import { stripAnsiCodes } from './text/strip-ansi-codes.ts';
import type { TransformName } from './transforms.ts';
import type { Omissions } from './types.ts';

const MAX_DEPTH = 4;
/** The saving that a candidate needs over the previous best. It is well above the error of the token estimate. */
const LOSSLESS_MARGIN = { ratio: 0.04, minTokens: 16 };
/**
 * An omission may cost a request that retrieves the original and reads the whole prompt again: about 15,000 input
 * tokens at cache prices. A saved token is worth about four over a session, so a one-in-five risk needs 1,000 of them.
 */
const LOSSY_MARGIN = { ratio: 0.25, minTokens: 1000 };
/** An embedded text needs less, because the text around it must still reach `LOSSY_MARGIN`. */
const NESTED_LOSSY_MARGIN_TOKENS = 300;
const MAX_BUDGET_TOKENS = 8000;
const EMPTY_QUERY = parseQuery();

export interface PipelineOptions {
  lossy: boolean;
  disabled: ReadonlySet<string>;
  dataFile: boolean;
  callArguments: string;
  getParsedQuery(): ParsedQuery;
  markerTokens: number;
  format?: Format;
  depth: number;
}

interface Candidate {
  text: string;
  tokens: number;
  transforms: Set<TransformName>;
  omissions?: Omissions;
}

export interface PipelineResult {
  text: string;
  format: string;
  transforms: Set<TransformName>;
  omissions?: Omissions;
  /** Undefined if ANSI codes were removed. */
  tokensBefore?: number;
}

const isSmallerByMargin = (
  candidate: Candidate,
  baseline: Candidate,
  margin: typeof LOSSY_MARGIN,
  overheadTokens = 0,
) => candidate.tokens + overheadTokens <= baseline.tokens - Math.max(margin.minTokens, baseline.tokens * margin.ratio);

/** The position of a source in the original text, and the transforms already applied to it. */
interface SourceOrigin {
  uncompressed: Candidate;
  firstLine: number | undefined;
  note?: string;
}

/**
 * Removes a data file's line numbers if they are consecutive. The returned `note` gives the first, which determines the
 * rest.
 */
function stripLineNumbers(text: string, head: string, firstLine: number): { text: string; note?: string } {
  const { contents, lineNumbers } = parseListing(text, undefined, head);
  const firstNumber = lineNumbers[0] ?? 0;
  if (firstNumber === 0 || lineNumbers.some((number, index) => number !== firstNumber + index)) return { text };
  return { text: contents.join('\n'), note: `line numbers dropped: L${firstLine} is line ${firstNumber} of the file` };
}

function renderCandidate(
  options: PipelineOptions,
  { uncompressed, firstLine, note }: SourceOrigin,
  render: (context: RenderContext) => string,
): Candidate {
  const transforms = new Set<TransformName>(note ? [...uncompressed.transforms, 'padding'] : uncompressed.transforms);
  const notes = new Set(note ? [note] : []);
  const omissions: Omissions = { lines: [], hasUnlocated: false };
  const createContext = (getParsedQuery: () => ParsedQuery): RenderContext => ({
    get parsedQuery() {
      return getParsedQuery();
    },
    withoutQuery: () => createContext(() => EMPTY_QUERY),
    firstLine,
    isTransformEnabled: (transform) => !options.disabled.has(transform),
    recordTransform(transform, note) {
      transforms.add(transform);
      if (note) notes.add(note);
    },
    recordOmission(range) {
      if (range && firstLine) omissions.lines.push([firstLine - 1 + range[0], firstLine - 1 + range[1]]);
      else omissions.hasUnlocated = true;
    },
    compressNested(text) {
      if (options.depth >= MAX_DEPTH) return text;
      const nestedResult = runPipeline(text, {
        ...options,
        getParsedQuery,
        format: undefined,
        dataFile: false,
        markerTokens: 0,
        depth: options.depth + 1,
      });
      for (const transform of nestedResult.transforms) transforms.add(transform);
      omissions.hasUnlocated ||= nestedResult.transforms.has('select');
      // Whitespace inside a string is part of its value.
      if (nestedResult.transforms.has('minify') && !isCompressed(nestedResult.text))
        notes.add('JSON in strings minified');
      return nestedResult.text;
    },
  });
  const body = render(createContext(options.getParsedQuery));
  if (body === uncompressed.text) return uncompressed;
  const truncationNotice = options.lossy && AGENT_TRUNCATION_NOTICE.exec(uncompressed.text)?.[0];
  if (truncationNotice && !body.includes(truncationNotice))
    notes.add(`the original has a gap of its own: ${truncationNotice}`);
  // Minified JSON needs no note. Any other output gets one, which also prevents it from being compressed again.
  if (notes.size === 0 && !transforms.has('minify') && !isCompressed(body)) notes.add('reformatted');
  const text = notes.size > 0 ? `${formatNoteLine(notes)}\n${body}` : body;
  omissions.hasUnlocated ||= transforms.has('clip') || omissions.lines.length === 0;
  return { text, tokens: estimateTokens(text), transforms, omissions };
}

function getLossyMargin(format: Format, { isNested }: SourceText): typeof LOSSY_MARGIN {
  if (format.explicitOnly) return LOSSLESS_MARGIN;
  return {
    ratio: format.minSavingRatio ?? LOSSY_MARGIN.ratio,
    minTokens: isNested ? NESTED_LOSSY_MARGIN_TOKENS : LOSSY_MARGIN.minTokens,
  };
}

function selectBestCandidate(
  source: SourceText,
  format: Format,
  { compressLossless, compressLossy }: ParsedDocument,
  origin: SourceOrigin,
  options: PipelineOptions,
): Candidate {
  const losslessCandidate = compressLossless && renderCandidate({ ...options, lossy: false }, origin, compressLossless);
  const bestLossless =
    losslessCandidate && isSmallerByMargin(losslessCandidate, origin.uncompressed, LOSSLESS_MARGIN)
      ? losslessCandidate
      : origin.uncompressed;
  const margin = getLossyMargin(format, source);
  if (!compressLossy || !options.lossy || bestLossless.tokens <= margin.minTokens) return bestLossless;
  if (bestLossless.text.length <= MAX_WORK_LIST_CHARS && isWorkList(source, format)) return bestLossless;

  const { ratio, minTokens } = format.tokenBudget ?? { ratio: 1, minTokens: 0 };
  const budgetTokens = Math.min(MAX_BUDGET_TOKENS, Math.max(minTokens, bestLossless.tokens * ratio));
  const lossyCandidate = renderCandidate(options, origin, (context) =>
    compressLossy(context, (budgetTokens * bestLossless.text.length) / bestLossless.tokens),
  );
  return isSmallerByMargin(lossyCandidate, bestLossless, margin, options.markerTokens)
    ? { ...lossyCandidate, transforms: lossyCandidate.transforms.add('select') }
    : bestLossless;
}

export function runPipeline(text: string, options: PipelineOptions): PipelineResult {
  const ansiFreeText = options.disabled.has('ansi') ? text : stripAnsiCodes(text);
  const { head, body, tail } = splitEnvelope(ansiFreeText);
  const isCrlf = body.includes('\r\n') && !/(?<!\r)\n/.test(body);
  const lfBody = isCrlf ? body.replaceAll('\r\n', '\n') : body;
  const firstLine = options.depth > 0 ? undefined : head.split('\n').length;
  const unnumbered =
    options.dataFile && !options.disabled.has('padding')
      ? stripLineNumbers(lfBody, head, firstLine ?? 1)
      : { text: lfBody };
  const source = new SourceText(unnumbered.text, options.callArguments, options.depth > 0);
  const { format, parsed } = detectFormat(source, options.format);
  const uncompressed: Candidate = {
    text: lfBody,
    tokens: estimateTokens(lfBody),
    transforms: new Set(ansiFreeText === text ? [] : ['ansi']),
  };
  const origin = { uncompressed, firstLine, note: unnumbered.note };
  const isFormatDisabled = options.disabled.has(format.name) || options.disabled.has(format.requiredTransform ?? '');
  const isPassthrough =
    isFormatDisabled ||
    (!options.format && !source.isNested && source.text.length < getPrintedFileThreshold(source.callArguments));
  const best = isPassthrough ? uncompressed : selectBestCandidate(source, format, parsed, origin, options);
  const tokensBefore = ansiFreeText === text ? uncompressed.tokens + estimateTokens(head + tail) : undefined;
  // The line breaks of an unescaped string are its own, not those of the text around it.
  const restoresCrlf = isCrlf && !best.transforms.has('unescape');
  const compressedBody = best === uncompressed ? body : restoresCrlf ? best.text.replaceAll('\n', '\r\n') : best.text;
  const { transforms, omissions } = best;
  return { text: head + compressedBody + tail, format: format.name, transforms, omissions, tokensBefore };
}
