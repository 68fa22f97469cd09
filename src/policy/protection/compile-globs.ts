// Compiles the globs of the `protect` settings to case-insensitive predicates. Where a match is uncertain they return
// true, because a missed saving costs less than a stored secret.
import { pathGlobToRegexSource } from '../../util/path-globs.ts';

const MAX_PATH_CHARS = 1024;
/** A space in a command glob also matches options, so that `git diff` matches `git -C app diff`. */
const SPACE_OR_OPTIONS = ' (?:-\\S+ (?:[^-\\s]\\S* )?){0,8}';

export type Predicate = (text: string) => boolean;

function expandBraces(glob: string): string[] {
  const [, prefix, choices, suffix] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices?.split(',').flatMap((choice) => expandBraces(`${prefix}${choice}${suffix}`)) ?? [glob];
}

/** `start` and `end` are regex sources for the boundaries of a match. A wildcard never matches a line break. */
function compileGlob(glob: string, start: string, end: string): RegExp {
  const [first, ...parts] = glob
    .split(/\*+/)
    .map((part) =>
      part.replaceAll(/[? ]|[^? ]+/g, (text) =>
        text === '?' ? '.' : text === ' ' ? SPACE_OR_OPTIONS : RegExp.escape(text),
      ),
    );
  const last = parts.pop();
  // A lookahead with a backreference is an atomic group, which prevents backtracking over several wildcards.
  const middle = parts.map((part, index) => `(?=(.*?${part}))(?:\\${index + 1})`).join('');
  return new RegExp(`${first ? start + first : '^'}${middle}${last === undefined ? '' : `.*${last}`}${end}`, 'im');
}

function compileGlobs(globs: string[], normalize: (text: string) => string, start: string, end: string): Predicate {
  const patterns = globs
    .flatMap(expandBraces)
    .flatMap((glob) => (glob ? compileGlob(normalize(glob), start, end) : []));
  return (text) => {
    const normalizedText = patterns.length > 0 ? normalize(text) : '';
    return patterns.some((pattern) => pattern.test(normalizedText));
  };
}

/** Agents name one MCP tool `mcp__vault__read`, `mcp_vault_read` or `vault_read`. */
const normalizeToolName = (name: string) => name.replaceAll(/[_./:-]+/g, '_').replace(/^mcp_(?!\*$)/i, '');

export const compileToolGlobs = (globs: string[]): Predicate => {
  const matchesName = compileGlobs(globs, normalizeToolName, '(?:^|_)', '$');
  return (name) => matchesName(name) || (/^mcp[_-]/i.test(name) && matchesName(`_${name}`));
};

/** Puts each simple command on its own line, without quotes, also inside the string literals of a script. */
const normalizeCommand = (command: string) =>
  command
    .replaceAll(/\\\r?\n|\\t/g, ' ')
    .replaceAll(/\\?["']|\.(?:exe|cmd)\b/gi, '')
    .split(/\\n|[\n;|&()`]/)
    .map((step) => step.replaceAll(/\s+/g, ' ').trim())
    .filter(Boolean)
    .join('\n');

/** A glob matches whole words anywhere in a command, so wrappers such as `sudo` and `sh -c` need no list. */
export const compileCommandGlobs = (globs: string[]): Predicate =>
  compileGlobs(
    globs.map((glob) => glob.replace(/ \*+$/, '')),
    normalizeCommand,
    '(?<![\\w.-])',
    '(?![\\w.-])',
  );

/** Splits a path at either separator, and resolves `.` and `..`. */
function splitPath(path: string): string[] {
  const segments: string[] = [];
  for (const segment of path.split(/[/\\]/)) {
    if (segment === '..') segments.pop();
    else if (segment && segment !== '.') segments.push(segment);
  }
  return segments;
}

export const isAbsolutePath = (path: string): boolean => /^(?:[/\\~$]|[a-z]:[/\\])/i.test(path);

/**
 * As in .gitignore, a glob matches at any depth, and a directory matches everything under it. The working directory may
 * be unknown, so a relative path also matches if it starts with a suffix of the glob that has a literal segment.
 */
export function compilePathGlobs(globs: string[]): Predicate {
  const segmentLists = globs
    .flatMap(expandBraces)
    .map((glob) => splitPath(glob.replace(/^(?:~|\$HOME)(?=[/\\])/, '')))
    .filter((segments) => segments.length > 0);
  if (segmentLists.length === 0) return () => false;
  const toSource = (segments: string[]) =>
    `${segments[0] === '**' ? '(?:.*/)?' : ''}${pathGlobToRegexSource(segments.join('/'))}`;
  const suffixes = segmentLists
    .flatMap((segments) => segments.map((_, index) => segments.slice(index)))
    .filter((segments) => segments.some((segment) => !/[*?]/.test(segment)));
  const anyDepthPattern = new RegExp(`(?:^|/)(?:${segmentLists.map(toSource).join('|')})(?:/|$)`, 'i');
  const suffixPattern = new RegExp(`^(?:${suffixes.map(toSource).join('|') || '(?!)'})(?:/|$)`, 'i');
  const fileNames = segmentLists.flatMap((segments) => segments.slice(-1));
  return (path) => {
    if (path.length > MAX_PATH_CHARS) return false;
    const segments = splitPath(path);
    const normalizedPath = segments.join('/');
    if (anyDepthPattern.test(normalizedPath) || (!isAbsolutePath(path) && suffixPattern.test(normalizedPath)))
      return true;
    // The shell may expand a word such as `.env*` to a protected name.
    const name = segments.at(-1) ?? '';
    return /^(?=.*\*)(?=.*\w)/.test(name) && fileNames.some((fileName) => compileGlob(name, '^', '$').test(fileName));
  };
}
