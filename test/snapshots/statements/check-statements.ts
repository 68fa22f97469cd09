// Checks every statement of a replacement against its original. It follows the notes and docs/formats.md, and shares no
// code with the engine.
import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util';
import {
  decodeDiagnostics,
  decodeHits,
  decodeJson,
  decodeNames,
  decodePaths,
  decodeStackFrames,
  splitNote,
} from '../../../src/engine/decoders.fixture.ts';
import { checkJson, parseOriginalJson } from './check-json.ts';
import { checkTableSummary } from './check-summary.ts';

const GAP = /^\s*\[… (\d+) ([a-z ]+?)s?, (?:.*?, )??L(\d+)(?:-(\d+))?(?:, .*)?\]$/;
const APPENDIX = /^\[(?:over (?:all )?\d|omitted lines by template|diagnostics in the omitted lines|some names in)/;
const THREAD_COUNT = /^\[omitted threads with the same frames: /;
const CHAR_GAP = /\[… (\d+) chars\]/;

/** Returns true if `shown` is `line` with only padding, a border or part of a timestamp removed. */
function isRenderingOf(shown, line = '') {
  if (CHAR_GAP.test(shown)) {
    const parts = shown.split(CHAR_GAP).slice(1);
    return new RegExp(
      `${parts.map((part, index) => (index % 2 ? RegExp.escape(part) : `.{${part}}`)).join('')}$`,
      's',
    ).test(line);
  }
  const removeLayout = (text) => text.replace(/(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?|[\s─-╿|+-]/g, '');
  return (
    removeLayout(shown) === removeLayout(line) &&
    (shown.match(/\d\d:\d\d:\d\d/g) ?? []).every((time) => line.includes(time))
  );
}

/** Follows `lines` through the original, and returns the omitted lines. */
function checkGaps(lines, originalLines, isReordered, check) {
  const omittedLines = [];
  let index = 0;
  for (const line of lines.filter((line) => line.trim() && !THREAD_COUNT.test(line))) {
    const [marker, count, noun, from, to = from] = GAP.exec(line) ?? [];
    // Blank lines may be dropped without a marker.
    while (originalLines[index]?.trim() === '' && index !== from - 1) index++;
    if (!marker) {
      check(
        'shown line',
        isReordered ? originalLines.includes(line) : isRenderingOf(line, originalLines[index++]),
        line,
      );
      continue;
    }
    const omitted = originalLines.slice(from - 1, to);
    // A passed test may be followed by its details.
    const isCountTrue = noun.startsWith('test') ? count <= omitted.length : Number(count) === omitted.length;
    const directory = /, in (.*?), L/.exec(marker)?.[1] ?? '';
    check(
      'gap',
      isCountTrue && (isReordered || from - 1 === index) && omitted.every((path) => path.includes(directory)),
      marker,
    );
    omittedLines.push(...omitted);
    index = Number(to);
  }
  if (!isReordered) check('gap', originalLines.slice(index).join('').trim() === '', `the text ends at L${index}`);
  return omittedLines;
}

/** A masked template may also fit the lines of a more specific one, so its count is checked as a lower bound. */
function checkTemplate(line, omittedLines, check) {
  const [, count, template] = /^\[(\d+)×\] (.*)$/.exec(line);
  const valueLists = [];
  const parts = template
    .replace(/…$/, '<*>')
    .split(/(<\*>|<[^<>]*\|[^>]*>)/)
    .map((part, index) => {
      if (index % 2 === 0) return part.split(/\s+/).map(RegExp.escape).join('\\s+');
      if (part === '<*>') return '.+?';
      const entries = part
        .slice(1, -1)
        .split('|')
        .map((entry) => entry.split(' ×'));
      valueLists.push(entries);
      return `\\s*(${entries.map(([value]) => RegExp.escape(value)).join('|')})\\s*`;
    });
  const pattern = new RegExp(`^${parts.join('')}$`);
  const matches = omittedLines.map((omitted) => pattern.exec(omitted)).filter(Boolean);
  check('template', matches.length >= count, line);
  const excessCount = matches.length - count;
  for (const [listIndex, entries] of valueLists.entries()) {
    for (const [value, valueCount = 1] of entries) {
      const difference = matches.filter((match) => match[listIndex + 1] === value).length - valueCount;
      check('template value', difference >= 0 && difference <= excessCount, `${value} in ${line}`);
    }
  }
}

function decodeBody(text, note) {
  if (note.includes('paths grouped')) return decodePaths(text).split('\n');
  return note.includes('diagnostics grouped') ? decodeDiagnostics(text) : decodeStackFrames(text).split('\n');
}

function checkLines(text, original, check) {
  const { note } = splitNote(text);
  const [lines, originalLines] = [text.split('\n'), original.split('\n')];
  const appendixIndex = lines.findIndex((line) => APPENDIX.test(line));
  const appendix = appendixIndex < 0 ? [] : lines.splice(appendixIndex).filter(Boolean);
  const omittedLines = checkGaps(
    decodeBody(lines.join('\n'), note),
    originalLines,
    note.includes('diagnostics grouped'),
    check,
  );
  if (appendix[0]?.startsWith('[diagnostics')) {
    for (const line of decodeDiagnostics(appendix.slice(1).join('\n')))
      check('location', omittedLines.includes(line), line);
    return;
  }
  for (const line of appendix) {
    if (line.startsWith('[over')) checkTableSummary(line, originalLines, check);
    else if (!APPENDIX.test(line)) checkTemplate(line, omittedLines, check);
  }
}

/** In each file, the shown hits and the counted ones must add up to its hits. */
function checkHits(text, original, check) {
  const { note, lines } = splitNote(text);
  const root = /under (.*)/.exec(note)?.[1] ?? '';
  const hitsByFile = Map.groupBy(original.trimEnd().split('\n'), (line) => line.slice(root.length, line.indexOf(':')));
  const counts = new Map();
  const addHits = (file, count) => counts.set(file, (counts.get(file) ?? 0) + Number(count));
  let file;
  for (const line of lines.filter((line) => line && !APPENDIX.test(line))) {
    const [, heading, rest] = /^(?:(?!\d+:|\[… )([^:]*):)?(.*)$/.exec(line);
    file = heading ?? file;
    const [marker, count, fileList] = /^\[… (\d+) hits?(?:, \d+ with \w+)*(?:, in (.*))?\]$/.exec(rest) ?? [];
    if (marker && !fileList) addHits(file, count);
    else if (rest && !marker) {
      addHits(file, 1);
      check(
        'shown line',
        hitsByFile.get(file).some((hit) => isRenderingOf(`${root}${file}:${rest}`, hit)),
        line,
      );
    }
    for (const group of fileList?.split('; ') ?? []) {
      const [, directory = '', names = group] = /^(.*)\{(.*)\}$/.exec(group) ?? [];
      for (const [name, hitCount = 1] of names.split(', ').map((entry) => entry.split(' ×')))
        addHits(directory + name, hitCount);
    }
  }
  for (const [name, { length }] of hitsByFile) check('hit count', counts.get(name) === length, name);
}

/** Checks the changed entries of an npm lockfile. */
function checkLockfile(text, original, check) {
  const [marker, count, addedCount, removedCount, from, to] =
    /\[… (\d+) lockfile lines, \+(\d+) -(\d+), L(\d+)-(\d+).*\n/.exec(text);
  const lines = original.split('\n').slice(from - 1, to);
  const actualCounts = ['', '+', '-'].map((sign) => String(lines.filter((line) => line.startsWith(sign)).length));
  check('gap', isDeepStrictEqual(actualCounts, [count, addedCount, removedCount]), marker);
  const [before, after] = ['+', '-'].map((otherSign) => {
    const side = lines.filter((line) => line[0] !== otherSign).join('\n');
    const entries = side.matchAll(/"(?:node_modules\/([^"]+)": \{|name": "([^"]+)",)\n.\s+"version": "([^"]+)"/g);
    return new Map(entries.map(([, path, name, version]) => [path ?? name, version]));
  });
  for (const line of text.split(marker)[1].split('\n')) {
    const [statement, sign, name, version, newVersion] =
      /^(?:([-+]) )?([^\s(]+) (\d\S*)(?: → (\S+))?$/.exec(line) ?? [];
    const expected = sign === '+' ? [undefined, version] : [version, newVersion];
    if (statement) check('version', isDeepStrictEqual([before.get(name), after.get(name)], expected), line);
  }
}

const listChangedLines = (diff) => diff.split('\n').filter((line) => /^(?!--- |\+\+\+ )[-+]/.test(line));
const unescapeString = (text) =>
  text.replace(/\\(.)/g, (_, character) => ({ n: '\n', t: '\t' })[character] ?? character);

/** Checks a replacement whose lines are not those of the original, so that its markers have no range. */
function checkFragments(text, original, check) {
  const lines = text.split(/^\[omitted lines by template/m)[0].split('\n');
  for (const line of lines.filter((line) => !/\[(?:…|caveman:) /.test(line)))
    check('shown line', original.includes(line.replace(/^[\d:]{8} /, '')), line);
}

function checkRoundTrip(text, original, format, check) {
  const { note } = splitNote(text);
  const checkEqual = (actual, expected) => check('round trip', isDeepStrictEqual(actual, expected), note);
  if (format === 'json') checkEqual(decodeJson(text), parseOriginalJson(original));
  else if (format === 'search') checkEqual(decodeHits(text), original);
  else if (format === 'escaped')
    checkEqual(splitNote(text).body.replace(/\[caveman: [\s\S]*/, decodeStackFrames), unescapeString(original));
  else if (format === 'diff') checkEqual(listChangedLines(text), listChangedLines(original));
  else if (format === 'names') checkEqual(decodeNames(text), original);
  else if (note.includes('diagnostics grouped')) {
    // A function's heading may stand for several diagnostics.
    checkEqual(new Set(decodeDiagnostics(text)), new Set(original.split('\n')));
  } else if (note.includes('padding') || format === 'tree') checkLines(text, original, check);
  else checkEqual(decodeBody(text, note).join('\n'), original);
}

/** Returns the kind of each statement that was checked, and the statements that are false. */
export function checkStatements(input, { text: output, format, lossy }) {
  const [original, text] = [input, output].map((value) => stripVTControlCharacters(value).replaceAll('\r\n', '\n'));
  const [kinds, falseStatements] = [[], []];
  const check = (kind, isTrue, statement) => {
    kinds.push(kind);
    if (!isTrue) falseStatements.push(`${kind}: ${statement}`);
  };
  if (text === original) return { kinds, falseStatements };
  if (text.includes('lockfile lines')) checkLockfile(text, original, check);
  else if (format === 'html') {
    const pageWords = new Set(original.split(/[^\p{L}\d]+/u));
    for (const [number] of text.replace(/\[… .*/g, '').matchAll(/\b\d+\b/g))
      check('number', pageWords.has(number), number);
  } else if (!lossy) checkRoundTrip(text, original, format, check);
  else if (format === 'json')
    checkJson(parseOriginalJson(splitNote(text).body, true), parseOriginalJson(original, true), check);
  else if (format === 'diff') checkRoundTrip(text, original, format, check);
  else if (format === 'escaped') checkFragments(text, unescapeString(original), check);
  else if (format === 'xml' && text.includes(' chars, L')) checkFragments(text, original, check);
  else if (format === 'search') checkHits(text, original, check);
  else checkLines(text, original, check);
  return { kinds, falseStatements };
}
