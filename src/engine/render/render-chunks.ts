// Renders the selected chunks in source order, with an omission marker in place of each omitted run.
import type { RenderContext } from '../format.ts';
import { type Chunk, FAILURE, WARNING } from '../select/chunk.ts';
import { NOTABLE, type Selection } from '../select/select-chunks.ts';
import type { LineRange } from '../types.ts';
import { formatLineRange, formatOmissionMarker } from './markers.ts';

interface RenderOptions {
  /** Returns the source lines of a run of omitted chunks. Needed if `start` and `end` do not count lines. */
  locateOmission?(omitted: Chunk[]): LineRange | undefined;
  renderOmission?(omitted: Chunk[], includeLabels: boolean): string;
  renderChunk?(chunk: Chunk, isNotable: boolean): string;
}

/**
 * Counts the failures and warnings in `omitted`, so that a marker does not suggest that the omitted text was
 * error-free.
 */
export function summarizeSeverity(omitted: Chunk[]): string {
  const countBySeverity = (severity: number) => omitted.filter((chunk) => chunk.severity === severity).length;
  const [failureCount, warningCount] = [countBySeverity(FAILURE), countBySeverity(WARNING)];
  return [failureCount && `${failureCount} with errors`, warningCount && `${warningCount} with warnings`]
    .filter(Boolean)
    .join(', ');
}

export const joinShortLabels = (omitted: Chunk[]): string =>
  omitted.flatMap(({ shortLabel }) => shortLabel ?? []).join('; ');

export function renderLineOmission(omitted: Chunk[], includeLabels: boolean, context: RenderContext): string {
  const [start, end] = [(omitted[0] as Chunk).start, (omitted.at(-1) as Chunk).end];
  const details = [
    summarizeSeverity(omitted),
    formatLineRange(context.firstLine, start, end),
    includeLabels ? joinShortLabels(omitted) : '',
  ];
  if (!omitted.some(({ isPartial }) => isPartial)) return formatOmissionMarker(end - start, 'line', ...details);
  return formatOmissionMarker(
    omitted.reduce((sum, { text }) => sum + text.length, 0),
    'char',
    ...details,
  );
}

/** Excludes the first and last line if only a part of them is in `omitted`. */
function locateLineOmission(omitted: Chunk[]): LineRange | undefined {
  const [first, last] = [omitted[0] as Chunk, omitted.at(-1) as Chunk];
  const [start, end] = [first.isPartial ? first.end : first.start, last.isPartial ? last.start : last.end];
  return start < end ? [start, end] : undefined;
}

export function renderChunks(
  chunks: Chunk[],
  { levels, includeLabels }: Selection,
  context: RenderContext,
  options: RenderOptions = {},
): string[] {
  const output: string[] = [];
  for (let index = 0; index < chunks.length;) {
    const start = index;
    while (index < chunks.length && !levels[index]) index++;
    if (index > start) {
      const omitted = chunks.slice(start, index);
      context.recordOmission((options.locateOmission ?? locateLineOmission)(omitted));
      if (omitted.some(({ isPartial }) => isPartial)) context.recordOmission();
      output.push(
        options.renderOmission?.(omitted, includeLabels) ?? renderLineOmission(omitted, includeLabels, context),
      );
    } else {
      const chunk = chunks[index] as Chunk;
      const isNotable = levels[index++] === NOTABLE;
      output.push(options.renderChunk?.(chunk, isNotable) ?? chunk.text);
    }
  }
  return output;
}
