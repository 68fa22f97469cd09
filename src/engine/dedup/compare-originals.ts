// Relates a lossy replacement to the result of an earlier run of the same call, by comparing their originals.
import { formatNoteLine } from '../render/markers.ts';
import { splitEnvelope } from '../split-envelope.ts';
import { formatChanges } from './format-changes.ts';

export interface SentResult {
  original: string;
  /** What the model receives. If it is lossy, its first line is the marker. */
  text: string;
}

/**
 * Returns `current.text` with the changes since `earlier`, or only its marker and those changes if the model has
 * received the rest. Returns undefined if the originals differ too much.
 */
export function compareOriginals(current: SentResult, earlier: SentResult, sourceDescription: string) {
  const { head, body, tail } = splitEnvelope(current.original);
  const changes = formatChanges(splitEnvelope(earlier.original).body, body, head.split('\n').length);
  if (!changes) return undefined;
  const relation = changes.length > 0 ? 'has only these changes from' : 'is identical to';
  const comparison = [formatNoteLine([`the full output ${relation} that of ${sourceDescription}`]), ...changes].join(
    '\n',
  );
  const [marker, ...lines] = current.text.split('\n');
  const knownLines = new Set(
    [earlier.text, head, tail, ...changes.map((line) => line.slice(1))].join('\n').split('\n'),
  );
  if (earlier.text === earlier.original || lines.every((line) => knownLines.has(line) || line.startsWith('[… ')))
    return `${marker}\n${head}${comparison}${tail}`;
  return changes.length > 0 ? [marker, comparison, formatNoteLine(['end of changes']), ...lines].join('\n') : undefined;
}
