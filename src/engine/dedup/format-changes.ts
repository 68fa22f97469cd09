// Compares two originals, so that a change is shown even if lossy compression would omit its line from both.

/** Texts that differ in more lines or characters are not versions of one text, or their changes cost too much. */
const MAX_CHANGED_LINES = 40;
const MAX_CHANGE_CHARS = 2400;
const CONTEXT_LINES = 2;
/** The number of equal lines that end a change. */
const SYNC_LINES = 3;

/** Returns how many lines to skip in each text, as few as possible, to reach equal lines or the end of both. */
function findChangeSize(isSyncPoint: (removedCount: number, addedCount: number) => boolean, maxLineCount: number) {
  for (let lineCount = 1; lineCount <= maxLineCount; lineCount++)
    for (let removedCount = 0; removedCount <= lineCount; removedCount++)
      if (isSyncPoint(removedCount, lineCount - removedCount))
        return { removedCount, addedCount: lineCount - removedCount };
  return undefined;
}

/**
 * Returns the lines of a unified diff from `oldText` to `newText`: none if they are equal, and undefined if they differ
 * too much. `firstLine` is the line number of the first line of `newText`.
 */
export function formatChanges(oldText: string, newText: string, firstLine: number): string[] | undefined {
  const [oldLines, newLines] = [oldText.split('\n'), newText.split('\n')];
  const output: string[] = [];
  let [oldIndex, newIndex, previousEnd, remainingLineCount] = [0, 0, 0, MAX_CHANGED_LINES];
  const isSyncPoint = (removedCount: number, addedCount: number) => {
    const [oldStart, newStart] = [oldIndex + removedCount, newIndex + addedCount];
    for (let offset = 0; offset < SYNC_LINES; offset++)
      if (oldLines[oldStart + offset] !== newLines[newStart + offset]) return false;
    return oldStart <= oldLines.length && newStart <= newLines.length;
  };
  while (oldIndex < oldLines.length || newIndex < newLines.length) {
    if (oldLines[oldIndex] === newLines[newIndex]) {
      [oldIndex, newIndex] = [oldIndex + 1, newIndex + 1];
      continue;
    }
    const size = findChangeSize(isSyncPoint, remainingLineCount);
    if (!size) return undefined;
    const contextStart = Math.max(previousEnd, newIndex - CONTEXT_LINES);
    output.push(
      `@@ L${firstLine + contextStart}`,
      ...newLines.slice(contextStart, newIndex).map((line) => ` ${line}`),
      ...oldLines.slice(oldIndex, oldIndex + size.removedCount).map((line) => `-${line}`),
      ...newLines.slice(newIndex, newIndex + size.addedCount).map((line) => `+${line}`),
    );
    oldIndex += size.removedCount;
    newIndex += size.addedCount;
    previousEnd = newIndex;
    remainingLineCount -= size.removedCount + size.addedCount;
  }
  return output.join('\n').length <= MAX_CHANGE_CHARS ? output : undefined;
}
