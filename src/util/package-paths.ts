// Locates the package's own files, both in the flat bundle and when running from source.
import { join } from 'node:path';

// An application's bundler may leave `import.meta` empty when it includes the embedded middleware runtime.
export const isBundled = !import.meta.url?.endsWith('.ts');

export const packageRoot = join(import.meta.dirname ?? '', isBundled ? '..' : '../..');

/** Returns the path of a build output: a bin, or an asset copied by a script in scripts/assets/. */
export const getDistPath = (...parts: string[]): string => join(packageRoot, 'dist', ...parts);

/** Returns the URL of a `NAME.worker.ts` or `NAME.entry.ts` in the same directory as `callerUrl`. */
export const getSiblingEntryUrl = (name: string, callerUrl: string): URL =>
  new URL(`./${name}.${isBundled ? 'js' : 'ts'}`, callerUrl);
