// Loads a CommonJS bundle with the V8 code cache from an earlier run. Node's own compile cache is captured before any
// function has run, so it lacks the lazily compiled functions, which take 10% to 25% of a hook's run time.
//
// V8 verifies neither the integrity of the bytecode nor that it matches the source. The cache file therefore holds the
// source and two copies of the bytecode: comparing them is faster than loading a module that computes checksums.

interface LoadedBundle<Exports> {
  exports: Exports;
  /** Call it after the bundle's functions have run. Writes nothing if the cache was valid, and never rejects. */
  saveCodeCache(): Promise<void>;
}

// An ES import of a built-in module would run its lazy getters.
const { readFileSync } = process.getBuiltinModule('node:fs');

function readBytecode(cachePath: string, source: Buffer): Buffer | undefined {
  try {
    const content = readFileSync(cachePath);
    const copyOffset = (source.length + content.length) >> 1;
    const bytecode = content.subarray(source.length, copyOffset);
    const isValid = source.equals(content.subarray(0, source.length)) && bytecode.equals(content.subarray(copyOffset));
    return isValid ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

/** `getCachePath` receives the bundle's size in bytes. If it returns undefined, no cache is used. */
export function loadWithCodeCache<Exports>(
  bundlePath: string,
  getCachePath: (sourceByteCount: number) => string | undefined,
): LoadedBundle<Exports> {
  const { Script } = process.getBuiltinModule('node:vm');
  const { createRequire } = process.getBuiltinModule('node:module');
  const source = readFileSync(bundlePath);
  const cachePath = getCachePath(source.length);
  const cachedData = cachePath ? readBytecode(cachePath, source) : undefined;
  const script = new Script(`(function (module, require) {${source}\n})`, { filename: bundlePath, cachedData });
  const module = { exports: {} as Exports };
  script.runInThisContext()(module, createRequire(bundlePath));
  return {
    exports: module.exports,
    async saveCodeCache() {
      if (!cachePath || (cachedData && !script.cachedDataRejected)) return;
      try {
        const bytecode = script.createCachedData();
        const { writePrivateFile } = await import('./private-file.ts');
        writePrivateFile(cachePath, Buffer.concat([source, bytecode, bytecode]));
      } catch {
        // A missing cache only makes the next run slower.
      }
    },
  };
}
