// Runs the hook's bundle with a V8 code cache, which is stored in the directory of Node's compile cache.
import { loadWithCodeCache } from '../../util/load-with-code-cache.ts';

export async function runBundledHook(bundlePath: string, args: string[]): Promise<void> {
  const cacheDirectory = process.getBuiltinModule('node:module').getCompileCacheDir();
  // One cache file per event, because each event runs different functions. The size separates installed versions.
  const getCachePath = (sourceByteCount: number) =>
    cacheDirectory && `${cacheDirectory}/cavemem-${args[0]?.replaceAll(/\W/g, '')}-${sourceByteCount}`;
  const bundle = loadWithCodeCache<typeof import('./run-hook.ts')>(bundlePath, getCachePath);
  await bundle.exports.runHook(args);
  await bundle.saveCodeCache();
}
