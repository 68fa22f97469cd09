// Shared parser for logs, test runs, diagnostics and other terminal output. These formats differ only in their budgets
// and selection options.

import type { ParsedDocument, RenderContext } from '../format.ts';
import { requireWorkListRuns } from '../protect/work-list.ts';
import { describeOmittedTemplates } from '../render/describe-omitted-templates.ts';
import { formatLineRange, formatOmissionMarker } from '../render/markers.ts';
import { renderChunks, renderLineOmission } from '../render/render-chunks.ts';
import { type Chunk, FAILURE } from '../select/chunk.ts';
import { profileColumns } from '../select/profile-columns.ts';
import { NOTABLE, selectChunks } from '../select/select-chunks.ts';
import { MAX_WORK_LIST_CHARS, type SelectionOptions } from '../select/selection-rules.ts';
import { classifySeverity } from '../select/severity.ts';
import { getLinePrefix, type SourceText } from '../source-text.ts';
import { compactLines } from './compact-lines.ts';
import { deduplicateStackFrames } from './deduplicate-stack-frames.ts';
import { extractNumericColumns } from './extract-numeric-columns.ts';
import type { FlaggedLines } from './flagged-lines.ts';
import { fitsWhenGrouped, getDiagnosticLine, groupDiagnostics } from './group-diagnostics.ts';
import { parseLogEvents } from './parse-log-events.ts';
import { createTimestampTrimmer } from './trim-timestamps.ts';
import { truncateChunk } from './truncate-line.ts';

const MIN_LINE_CHARS = 400;

/** A progress bar redraws one line many times. Keeps the last frame, and any frame with a failure or warning. */
function collapseProgressFrames(line: string): string {
  const frames = line.split('\r').filter((frame) => frame.trim());
  const keptFrames = new Set(
    frames.filter((frame, index) => index === frames.length - 1 || classifySeverity(getLinePrefix(frame))),
  );
  const omittedCount = frames.length - keptFrames.size;
  return omittedCount > 2 ? `${formatOmissionMarker(omittedCount, 'redraw')} ${[...keptFrames].join('\r')}` : line;
}

function truncateLongEvents(chunks: Chunk[], context: RenderContext, budget: number): void {
  const longChunks = chunks.filter(({ text, isPinned }) => !isPinned && text.length > MIN_LINE_CHARS / 2);
  const overlongCount = longChunks.filter(
    ({ text, start, end }) => text.length > MIN_LINE_CHARS * (end - start),
  ).length;
  const maxChars = Math.max(MIN_LINE_CHARS, budget / (overlongCount + 1));
  for (const chunk of longChunks) {
    const lines = chunk.text.split('\n').map((line) => (line.includes('\r') ? collapseProgressFrames(line) : line));
    chunk.text = lines.join('\n');
    truncateChunk(chunk, maxChars, context);
    // Severity is classified from the line prefix, which may contain the failure only after truncation.
    if (!chunk.severity && !chunk.isLowPriority && classifySeverity(getLinePrefix(chunk.text)) === FAILURE)
      [chunk.severity, chunk.template] = [FAILURE, chunk.text];
  }
}

interface TerminalOutputOptions
  extends Pick<SelectionOptions, 'failureContextSize' | 'smallGroupSize' | 'includeAllFailures'> {
  /** Whether the text is a list of diagnostics, which are grouped by message and omitted only from a very long list. */
  hasDiagnostics?: boolean;
}

/** Applies each lossless transform to the lines that no earlier one rewrote. */
function compressLines(
  input: FlaggedLines,
  { hasDiagnostics }: TerminalOutputOptions,
  context: RenderContext,
  notableLines?: Set<string>,
): string {
  const { lines, verbatimFlags } = deduplicateStackFrames(
    hasDiagnostics ? groupDiagnostics(input, context) : input,
    context,
  );
  const isNotable = notableLines && ((index: number) => notableLines.has(lines[index] as string));
  return compactLines(lines, (index) => verbatimFlags[index], context, isNotable);
}

/** Marks every diagnostic as required, unless they are too long even when grouped. */
function requireDiagnostics(chunks: Chunk[]): void {
  const diagnostics = chunks.filter(({ severity }) => severity);
  const texts = diagnostics.map(({ text }) => text);
  if (fitsWhenGrouped(texts, MAX_WORK_LIST_CHARS)) for (const chunk of diagnostics) chunk.isRequired = true;
}

/** Lists the message and location of each omitted diagnostic, without its quoted source, if the list is not too long. */
function listOmittedDiagnostics(omitted: Chunk[], context: RenderContext): string[] | undefined {
  const lines = omitted.flatMap(({ text, severity }) => (severity && getDiagnosticLine(text)) || []);
  if (lines.length === 0 || !fitsWhenGrouped(lines, MAX_WORK_LIST_CHARS)) return undefined;
  return ['[diagnostics in the omitted lines:]', ...groupDiagnostics({ lines, verbatimFlags: [] }, context).lines];
}

function renderEventOmission(omitted: Chunk[], context: RenderContext): string {
  if (!omitted.every(({ isLowPriority }) => isLowPriority)) return renderLineOmission(omitted, false, context);
  const range = formatLineRange(context.firstLine, (omitted[0] as Chunk).start, (omitted.at(-1) as Chunk).end);
  return formatOmissionMarker(omitted.length, 'test start or pass line', range);
}

export function parseTerminalOutput(source: SourceText, options: TerminalOutputOptions): ParsedDocument {
  return {
    compressLossless: (context) =>
      compressLines({ lines: source.lines, verbatimFlags: source.protectedMask }, options, context),
    compressLossy(context, budget) {
      const chunks = parseLogEvents(source);
      truncateLongEvents(chunks, context, budget);
      requireWorkListRuns(chunks);
      if (options.hasDiagnostics) requireDiagnostics(chunks);
      if (chunks.every(({ isRequired }) => isRequired)) return source.text;
      const selection = selectChunks(chunks, {
        ...options,
        budget,
        parsedQuery: context.parsedQuery,
        profiles: profileColumns(extractNumericColumns(chunks)),
        neighborDecay: 0.3,
        includeMinorityTemplates: true,
      });
      const selected = chunks.filter((_, index) => selection.levels[index]);
      const verbatimTexts = new Set(selected.filter(({ isPinned }) => isPinned).map(({ text }) => text));
      const notable = chunks.filter(({ isPinned }, index) => selection.levels[index] === NOTABLE && !isPinned);
      const notableLines = new Set(notable.flatMap(({ text }) => text.split('\n')));
      const parts = renderChunks(chunks, selection, context, {
        renderOmission: (omitted) => renderEventOmission(omitted, context),
        renderChunk: createTimestampTrimmer(selected, context),
      });
      const lines = parts.flatMap((part) => (verbatimTexts.has(part) ? [part] : part.split('\n')));
      const verbatimFlags = lines.map((line) => verbatimTexts.has(line));
      const omitted = chunks.filter(({ isLowPriority }, index) => !selection.levels[index] && !isLowPriority);
      return [
        compressLines({ lines, verbatimFlags }, options, context, notableLines),
        ...((options.hasDiagnostics && listOmittedDiagnostics(omitted, context)) ||
          describeOmittedTemplates(omitted, budget)),
      ].join('\n');
    },
  };
}
