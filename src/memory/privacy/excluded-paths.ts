// Files that are excluded from memory. A call that references one is not recorded, and their lines are removed from
// other output. As in .gitignore, a glob matches at any depth, and a directory name matches everything under it.
import { extractPathCandidates, pathGlobToRegexSource } from '../../util/path-globs.ts';

const DEFAULT_GLOBS = [
  ...['.env*', '*.env', '.dev.vars', '*.tfvars', '*.tfstate', '.netrc', '_netrc', '.npmrc', '.pypirc', '.pgpass'],
  ...['*.pem', '*.key', '*.p8', '*.p12', '*.pfx', '*.ppk', '*.jks', '*.keystore', '*.kdbx', '.htpasswd'],
  ...['id_rsa*', 'id_dsa*', 'id_ecdsa*', 'id_ed25519*', '.ssh', '.gnupg', '.aws/credentials', '.kube/config'],
  ...['.docker/config.json', '.git-credentials', '.credentials.json', 'credentials.json', '.codex/auth.json'],
  'run/secrets',
];
const MAX_PATH_CHARS = 1024;

/** Code expressions, such as `process.env`, that would otherwise match the `*.env` glob. */
const ENV_EXPRESSION = /\b(?:process|import\.meta|Deno|Bun)\.env$/;

/** Returns the longest literal substring of `glob`, which every matching path must contain. */
const getLongestLiteral = (glob: string) =>
  glob
    .toLowerCase()
    .split(/\{[^{}]*\}|[*?/\\~]/)
    .reduce((longest, part) => (part.length > longest.length ? part : longest));

/**
 * Creates a predicate for the paths in `text`. It compiles only globs whose literal occurs in `text`, and returns
 * undefined in the common case that there is none.
 */
function createPathMatcher(text: string, globs: string[]): ((path: string) => boolean) | undefined {
  const lowerCaseText = text.toLowerCase();
  const candidateGlobs = [...DEFAULT_GLOBS, ...globs].filter((glob) => lowerCaseText.includes(getLongestLiteral(glob)));
  if (candidateGlobs.length === 0) return undefined;
  const pattern = new RegExp(`(?:^|/)(?:${candidateGlobs.map(pathGlobToRegexSource).join('|')})(?:/|$)`, 'i');
  return (path) =>
    path.length <= MAX_PATH_CHARS && pattern.test(path.replaceAll('\\', '/')) && !ENV_EXPRESSION.test(path);
}

/**
 * Returns true if `text` is an excluded path or a command that references one. `globs` are added to `DEFAULT_GLOBS`.
 */
export function containsExcludedPath(text: string, globs: string[]): boolean {
  const isExcluded = createPathMatcher(text, globs);
  return isExcluded !== undefined && extractPathCandidates(text).some(isExcluded);
}

/** Removes the search hits and diff sections of excluded files from `output`. */
export function dropExcludedLines(output: string, globs: string[]): string {
  const isExcluded = createPathMatcher(output, globs);
  if (!isExcluded) return output;
  let inExcludedDiff = false;
  let underExcludedHeading = false;
  const isKept = (line: string) => {
    if (line.startsWith('diff --git ')) inExcludedDiff = extractPathCandidates(line).some(isExcluded);
    // Searches print `path:12:text` and `path-13-text`, or the path once above its numbered lines.
    if (underExcludedHeading && /^\s*(?:L|Line )?\d+[:-]/.test(line)) return false;
    const path = /^(?:File: )?((?:[A-Za-z]:)?[^\s:]{1,512}?)(?::|-\d+-|$)/.exec(line)?.[1];
    underExcludedHeading = path !== undefined && isExcluded(path);
    return !inExcludedDiff && !underExcludedHeading;
  };
  return output.split('\n').filter(isKept).join('\n');
}
