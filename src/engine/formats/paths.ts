// A list of paths, each optionally after a label such as a Git status. The order is preserved, and consecutive names
// with the same label and directory are joined on one line.
import type { Format, RenderContext } from '../format.ts';
import { formatLineRange, formatOmissionMarker } from '../render/markers.ts';
import { renderChunks } from '../render/render-chunks.ts';
import type { Chunk } from '../select/chunk.ts';
import { computeRelevance } from '../select/compute-relevance.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { findCommonDirectory } from '../text/find-common-directory.ts';
import { type PathLine, parsePathLine } from '../text/path-line.ts';

const HIT_COUNT_SUFFIX = /:\d+$/;
const MIN_PATH_RATIO = 0.6;
const MIN_LINES = 6;
const MAX_LINE_CHARS = 2000;
/** The paths that best match the query are not grouped, so that the agent can copy them. */
const MAX_UNGROUPED_MATCHES = 8;
/** Stands for the common directory of the paths. */
const ROOT_PLACEHOLDER = '.../';
/** A line of the input that would read as a group. */
const GROUP_LOOKALIKE = /[/\\]: /;

/** Returns the directory whose replacement by `ROOT_PLACEHOLDER` saves the most, or '' if that is too little. */
function findRoot(directories: string[]): string {
  const savings = new Map<string, number>();
  for (const directory of directories) {
    for (const { index } of directory.matchAll(/[/\\]/g)) {
      const ancestor = directory.slice(0, index + 1);
      savings.set(ancestor, (savings.get(ancestor) ?? 0) + ancestor.length - ROOT_PLACEHOLDER.length);
    }
  }
  const [root] = savings.entries().reduce((best, entry) => (entry[1] > best[1] ? entry : best), ['', 0]);
  const descendants = directories.filter((directory) => directory.startsWith(root));
  return root.length > 2 * ROOT_PLACEHOLDER.length && findCommonDirectory(descendants.map(() => `${root}_`))
    ? root
    : '';
}

function groupByDirectory(lines: string[], context: RenderContext): string {
  const chunks = lines.map((text, start) => ({ text, start, end: start + 1 }));
  const ungroupedIndexes = new Set(
    computeRelevance(chunks, context.parsedQuery.terms).rankedIndexes.slice(
      0,
      Math.min(MAX_UNGROUPED_MATCHES, lines.length / 25),
    ),
  );
  const groups: (string | PathLine[])[] = [];
  for (const [index, line] of lines.entries()) {
    const path = ungroupedIndexes.has(index) ? undefined : parsePathLine(line);
    const lastGroup = groups.at(-1);
    if (!path?.directory || !path.name) groups.push(line);
    else if (
      Array.isArray(lastGroup) &&
      lastGroup[0]?.label === path.label &&
      lastGroup[0].directory === path.directory
    )
      lastGroup.push(path);
    else groups.push([path]);
  }
  const root = lines.some((line) => line.includes(ROOT_PLACEHOLDER))
    ? ''
    : findRoot(groups.flatMap((group) => (typeof group === 'string' ? [] : (group[0] as PathLine).directory)));
  context.recordTransform('group', `paths grouped by directory${root && `; ${ROOT_PLACEHOLDER} is ${root}`}`);
  const renderGroup = (paths: PathLine[]) => {
    const { label, directory } = paths[0] as PathLine;
    const shortDirectory =
      root && directory.startsWith(root) ? ROOT_PLACEHOLDER + directory.slice(root.length) : directory;
    return `${label}${shortDirectory}${paths.length > 1 ? ': ' : ''}${paths.map(({ name }) => name).join(' ')}`;
  };
  return groups.map((group) => (typeof group === 'string' ? group : renderGroup(group))).join('\n');
}

/** The template includes the extension, so that a source file among generated files is selected. */
function getPathTemplate({ label, directory, name }: PathLine): string | undefined {
  return HIT_COUNT_SUFFIX.test(name) ? undefined : `${label}${directory}${/\.\w+$/.exec(name)?.[0] ?? ''}`;
}

export const pathsFormat: Format = {
  name: 'paths',
  requiredTransform: 'group',
  isWorkList: true,
  tokenBudget: { ratio: 0.4, minTokens: 3000 },
  parse(source) {
    const { lines } = source;
    if (
      lines.length < MIN_LINES ||
      source.getMatchRatio({ test: (line) => parsePathLine(line) !== undefined }) < MIN_PATH_RATIO ||
      lines.some((line) => line.length > MAX_LINE_CHARS)
    )
      return undefined;
    // A line of code or of a diff can look like a path.
    if (lines.some((line, index) => source.protectedMask[index] && parsePathLine(line))) return undefined;
    if (lines.some((line) => GROUP_LOOKALIKE.test(line))) return {};
    return {
      compressLossless: (context) => groupByDirectory(lines, context),
      compressLossy(context, budget) {
        const chunks = lines.map((text, start): Chunk => {
          const path = parsePathLine(text);
          return {
            text,
            start,
            end: start + 1,
            isPinned: !path,
            isLowPriority: text.endsWith(':0'),
            template: path && getPathTemplate(path),
          };
        });
        const selection = selectChunks(chunks, {
          budget: budget * 1.5,
          parsedQuery: context.parsedQuery,
          smallGroupSize: chunks.length,
        });
        const renderOmission = (omitted: Chunk[]) => {
          const directory = findCommonDirectory(omitted.map(({ text }) => `${parsePathLine(text)?.directory}_`));
          const range = formatLineRange(context.firstLine, (omitted[0] as Chunk).start, (omitted.at(-1) as Chunk).end);
          return formatOmissionMarker(omitted.length, 'path', directory && `in ${directory}`, range);
        };
        return groupByDirectory(renderChunks(chunks, selection, context, { renderOmission }), context);
      },
    };
  },
};
