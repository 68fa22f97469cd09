// Extracts package version changes from a lockfile diff. Supports npm, Yarn, pnpm, Bun, Cargo, Poetry, uv, Go and
// Bundler.
import { compilePatternTable } from '../pattern-table.ts';

const PACKAGE_NAME = /^\s*(?:"(?:.*node_modules\/)([^"]+)": \{|"?name"?(?: =|:) "([^"]+)"|"?(@?[^\s"@]+)@[^\s].*:$)/;
const VERSION = /^\s*"?version"?(?: =|:)? "?(v?\d[^\s",]*)/;
const NAME_AND_VERSION = /^\s*(?:"[^"]+": \[")?['/]?(@?[\w./-]+)(?:@| \(| (?=v\d))(v?\d+\.[^\s"'():/]+)/;
/** Changes that affect which scripts an install runs, or where it downloads from. */
const SECURITY_RELEVANT = compilePatternTable([
  { producer: 'npm', pattern: /hasInstallScript|"deprecated"/, example: '"hasInstallScript": true,' },
  { producer: 'pnpm', pattern: /requiresBuild/, example: 'requiresBuild: true' },
  {
    producer: 'npm, outside a registry',
    pattern: /"(?:resolved|source)"?(?: =|:)? "(?:git|http:|file:)/,
    example: '"resolved": "file:../lib",',
  },
  { producer: 'Cargo', pattern: /source = "git/, example: 'source = "git+https://example.com/lib"' },
]);
const HOST = /(?:resolved|source|tarball)\b.{1,20}:\/\/([^/"]+)/;
/** The key of a JSON entry. It tells a nested copy of a package from the top-level one. */
const ENTRY_KEY = /^\s*"(?:node_modules\/)?([^"]*)": (?:\{|\["@?[^"@]+@)/;
const MAX_LINE_CHARS = 300;

/** Returns the name of the package whose entry starts on `line`. */
export function parsePackageName(line: string): string | undefined {
  const content = line.slice(0, MAX_LINE_CHARS);
  return PACKAGE_NAME.exec(content)?.slice(1).find(Boolean) ?? NAME_AND_VERSION.exec(content)?.[1];
}

/** Describes entries, not packages: outside the hunks, a package may have other entries. */
export function parseLockfileChanges(hunkLines: string[]): string[] {
  const versions = new Map<string, { '-': Set<string>; '+': Set<string> }>();
  const notes: string[] = [];
  const hosts = new Set(
    hunkLines.flatMap((line) => (line[0] === '+' ? [] : (HOST.exec(line.slice(0, MAX_LINE_CHARS))?.[1] ?? []))),
  );
  const currentNames = { '-': '', '+': '' };
  for (const line of hunkLines) {
    const sign = line[0];
    const content = line.slice(1, MAX_LINE_CHARS);
    if (sign === '@') {
      currentNames['-'] = currentNames['+'] = `(entry above line ${/\+(\d+)/.exec(line)?.[1]})`;
      continue;
    }
    const entryKey = ENTRY_KEY.exec(content)?.[1];
    const entryName = entryKey === '' ? '(root)' : (entryKey ?? parsePackageName(content));
    const version =
      VERSION.exec(content)?.[1] ??
      (PACKAGE_NAME.test(content) && !/^\s{2}/.test(content) ? undefined : NAME_AND_VERSION.exec(content)?.[2]);
    // A context line belongs to both sides. Its version may follow a different name on each.
    for (const side of ['-', '+'] as const) {
      if (sign !== side && sign !== ' ') continue;
      currentNames[side] = entryName ?? currentNames[side];
      if (version)
        versions.getOrInsertComputed(currentNames[side], () => ({ '-': new Set(), '+': new Set() }))[side].add(version);
    }
    if (sign !== '+') continue;
    const host = HOST.exec(content)?.[1];
    const isNewHost = host !== undefined && !hosts.has(host) && hosts.add(host).size > 1;
    if (isNewHost || SECURITY_RELEVANT.test(content)) notes.push(`${currentNames['+']}: + ${content.trim()}`);
  }
  const changes = Array.from(versions, ([name, sides]) => {
    if (sides['-'].symmetricDifference(sides['+']).size === 0) return [];
    const [before, after] = [[...sides['-']].join(', '), [...sides['+']].join(', ')];
    return before && after ? `${name} ${before} → ${after}` : before ? `- ${name} ${before}` : `+ ${name} ${after}`;
  }).flat();
  return changes.length > 0 ? [...changes, ...notes] : [];
}
