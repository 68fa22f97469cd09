// The framework versions that each adapter is tested with. With any other version, requests pass through unmodified.
import { MiddlewareError } from '../../client/middleware-error.ts';

/** For each package: the minimum version, and the first unsupported major version. */
const SUPPORTED_RANGES = {
  ai: ['7.0.94', 8],
  openai: ['7.12.0', 8],
  '@openai/agents': ['0.20.0', 1],
  '@anthropic-ai/sdk': ['0.124.0', 2],
  '@google/genai': ['2.21.0', 4],
  langchain: ['1.5.0', 2],
  '@langchain/core': ['1.2.0', 2],
  '@langchain/langgraph': ['1.4.0', 2],
  '@strands-agents/sdk': ['1.17.0', 2],
  '@mastra/core': ['1.65.0', 2],
  '@modelcontextprotocol/sdk': ['1.30.0', 2],
} as const;

export type PackageName = keyof typeof SUPPORTED_RANGES;

const VERSION_PATTERN = /(\d+)\.(\d+)\.(\d+)/;
const installedVersionCache = new Map<PackageName, string | undefined>();

/** Returns undefined in a bundle or outside Node. */
function getInstalledVersion(name: PackageName): string | undefined {
  if (!installedVersionCache.has(name)) {
    try {
      const path = globalThis.process.getBuiltinModule('node:module').findPackageJSON(name, import.meta.url) ?? '';
      installedVersionCache.set(
        name,
        JSON.parse(globalThis.process.getBuiltinModule('node:fs').readFileSync(path, 'utf8')).version,
      );
    } catch {
      installedVersionCache.set(name, undefined);
    }
  }
  return installedVersionCache.get(name);
}

const toVersionNumber = (version: string) =>
  (VERSION_PATTERN.exec(version) ?? []).slice(1).reduce((total, part) => total * 1e5 + Number(part), 0);

/**
 * `reportedVersion` is a string in which the framework reports its version, such as its user agent. A version that
 * cannot be determined is accepted.
 */
export function checkVersion(
  name: PackageName,
  reportedVersion?: string,
): { version: string; error?: MiddlewareError } {
  const version = VERSION_PATTERN.exec(reportedVersion ?? getInstalledVersion(name) ?? '')?.[0];
  if (!version) return { version: 'unknown' };
  const [minVersion, firstUnsupportedMajor] = SUPPORTED_RANGES[name];
  if (
    toVersionNumber(version) >= toVersionNumber(minVersion) &&
    toVersionNumber(version) < toVersionNumber(`${firstUnsupportedMajor}.0.0`)
  )
    return { version };
  return {
    version,
    error: new MiddlewareError(
      'unsupported_version',
      `${name} ${version} is outside the supported range >=${minVersion} <${firstUnsupportedMajor}`,
    ),
  };
}
