/** Maps each grammar to its file extensions and aliases, most common language first. */
export const LANGUAGES: Record<string, string[]> = {
  typescript: ['ts', 'mts', 'cts'],
  python: ['py', 'pyi'],
  go: ['golang'],
  rust: ['rs'],
  java: [],
  tsx: [],
  javascript: ['js', 'mjs', 'cjs', 'jsx'],
  cpp: ['c', 'h', 'cc', 'hh', 'cxx', 'hpp', 'c++'],
  'c-sharp': ['cs', 'csharp', 'c#'],
  ruby: ['rb'],
  php: [],
  bash: ['sh', 'shell'],
};
