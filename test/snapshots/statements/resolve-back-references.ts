// Rebuilds a result from its back-references, as the model must.

const COMPARISON = /^\[caveman: the full output (?:has only these changes from|is identical to) .*\]\n?/m;
const BACK_REFERENCE = /^\[caveman: (\d+) lines same as output lines (\d+)-(\d+) of .*\]$/gm;

function applyChanges(original, changes) {
  const lines = original.split('\n');
  let index = 0;
  for (const change of changes) {
    if (change.startsWith('@@ L')) index = change.slice('@@ L'.length) - 1;
    else if (change[0] === '+') lines.splice(index++, 0, change.slice(1));
    else if (lines[index] !== change.slice(1)) throw new Error(`Line ${index + 1} is not "${change.slice(1)}".`);
    else if (change[0] === '-') lines.splice(index, 1);
    else index++;
  }
  return lines.join('\n');
}

/** `earlier` has the `original` of the source, and the `text` that was sent. Returns undefined if `text` has no reference. */
export function resolveBackReferences(text, earlier) {
  const [, changes] = text.split('\n[caveman: end of changes]')[0].split(COMPARISON);
  if (changes !== undefined) return applyChanges(earlier.original, changes.split('\n').filter(Boolean));
  const sourceLines = earlier.text.split('\n');
  const resolved = text.replace(BACK_REFERENCE, (marker, count, from, to) =>
    to - from + 1 === Number(count) ? sourceLines.slice(from - 1, to).join('\n') : marker,
  );
  return resolved === text ? undefined : resolved;
}
