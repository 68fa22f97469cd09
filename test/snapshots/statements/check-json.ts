// Checks the omission markers and summaries of shortened JSON against the parsed original.
import { checkSummary } from './check-summary.ts';

const OMISSION = /^\[… (\d+) (?:item|key)s?,.*? (?:#(\d+)(?:-(\d+))?|L(\d+)(?:-(\d+))?)(?:, .*)?\]$/s;

/** Parses one value, or one on each line. Numbers become their source text. */
export function parseOriginalJson(text, keepsDigits) {
  const reviver = (_key, value, context) => (keepsDigits && typeof value === 'number' ? context.source : value);
  try {
    return JSON.parse(text, reviver);
  } catch {
    return text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line, reviver));
  }
}

function* iterateLeaves(value, path = '') {
  if (typeof value !== 'object' || value === null) return yield [path || 'value', String(value)];
  for (const [key, member] of Object.entries(value))
    yield* iterateLeaves(member, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key);
}

export function checkJson(shown, original, check) {
  if (typeof shown !== 'object' || shown === null) return;
  const summaryKey = Object.keys(shown).find((key) => /^@all \d+$/.test(key));
  const originalMembers = Object.values(original);
  if (summaryKey) {
    const leaves = Map.groupBy(
      originalMembers.flatMap((member) => [...iterateLeaves(member)]),
      ([path]) => path,
    );
    check('row count', summaryKey === `@all ${originalMembers.length}`, summaryKey);
    checkSummary(
      shown[summaryKey],
      originalMembers.length,
      (name) => leaves.get(name)?.map(([, value]) => value) ?? [],
      check,
    );
  }
  const items = shown['@rows'] ?? shown['@records'] ?? shown;
  const members = Array.isArray(items) ? items : Object.keys(items).filter((key) => key !== summaryKey);
  if (!members.some((member) => OMISSION.test(member))) {
    if (items === shown)
      for (const key of Object.keys(shown)) if (original[key]) checkJson(shown[key], original[key], check);
    return;
  }
  let index = 0;
  for (const member of members) {
    const [marker, count, firstIndex, lastIndex = firstIndex, from, to = from] = OMISSION.exec(member) ?? [];
    if (marker) {
      const [start, end] = from ? [from - 1, Number(to)] : [Number(firstIndex), Number(lastIndex) + 1];
      check('gap', start === index && end - start === Number(count), marker);
      index = end;
    } else if (Array.isArray(items)) {
      const originalValues = Array.from(iterateLeaves(originalMembers[index++]), ([, value]) => value);
      const isTrue = iterateLeaves(member).every(
        ([, value]) => value.includes('[… ') || originalValues.some((other) => other.endsWith(value)),
      );
      check('shown item', isTrue, JSON.stringify(member));
    } else check('shown item', Object.keys(original)[index++] === member, member);
  }
  check('gap', index === originalMembers.length, `${index} members in all`);
}
