const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };

// `path.matchesGlob` is unsuitable: its wildcards skip dot directories, and loading it would take much of a hook's run
// time.
export function pathGlobToRegexSource(glob: string): string {
  const normalizedGlob = glob
    .replaceAll('\\', '/')
    .replace(/^(?:[~.]?\/|\*\*\/)+/, '')
    .replace(/\/\**$/, '');
  return normalizedGlob.replaceAll(/\*\*\/?|[*?]|\{[^{}]+\}|[^*?{]+|\{/g, (part) =>
    /^\{.+\}$/.test(part)
      ? `(?:${part.slice(1, -1).split(',').map(pathGlobToRegexSource).join('|')})`
      : (WILDCARDS[part] ?? RegExp.escape(part)),
  );
}

/** Returns `text` itself, and each word or quoted string in it that may be a path. */
export const extractPathCandidates = (text: string): string[] => [
  text,
  ...text.split(/[\s"'`=:;,|&<>()]+/),
  ...text.split(/["']/),
];
