import type { FileChange } from '../../util/file-transaction.ts';
import type { InstallResult } from './install.ts';

const getChangeAction = ({ before, after }: FileChange) =>
  before === undefined ? 'create' : after === undefined ? 'delete' : 'update';

/** Returns the lines of `text` that are not in `other`, ignoring a trailing comma. */
function findLinesMissingFrom(other = '', text = ''): string[] {
  const stripTrailingComma = (line: string) => line.replace(/,$/, '');
  const unmatchedLines = Map.groupBy(other.split(/\r?\n/), stripTrailingComma);
  return text
    .split(/\r?\n/)
    .filter((line) => unmatchedLines.get(stripTrailingComma(line))?.pop() === undefined && line.trim());
}

/** Human-readable output: each changed file and, if `dryRun` is true, the lines that would be removed and added. */
export function formatChanges({ changes, notes }: InstallResult, dryRun = false): string {
  const files = changes.flatMap((change) => {
    if (!dryRun) return `${getChangeAction(change)}d ${change.path}`;
    return [
      `would ${getChangeAction(change)} ${change.path}`,
      ...findLinesMissingFrom(change.after, change.before).map((line) => `  - ${line}`),
      ...findLinesMissingFrom(change.before, change.after).map((line) => `  + ${line}`),
    ];
  });
  return [...(files.length > 0 ? files : ["No agent's settings need a change."]), ...notes].join('\n');
}

/** Machine-readable output. It omits file contents, which may contain secrets. */
export const toChangeReport = ({ changes, notes }: InstallResult) => ({
  changes: changes.map((change) => ({ path: change.path, action: getChangeAction(change) })),
  notes,
});
