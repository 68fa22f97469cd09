import { readFileSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import packageJson from '../package.json' with { type: 'json' };
import { recordBundleInputs } from './inlined-packages.ts';

/** Keeps the mappings of inlined packages but not their source text, which is most of a source map's size. */
function removeThirdPartySources(sourceMapPath: string): void {
  const sourceMap: { sources: string[]; sourcesContent: (string | null)[] } = JSON.parse(
    readFileSync(sourceMapPath, 'utf8'),
  );
  for (const [index, source] of sourceMap.sources.entries())
    if (source.includes('node_modules/')) sourceMap.sourcesContent[index] = null;
  writeFileSync(sourceMapPath, JSON.stringify(sourceMap));
}

/** Runs esbuild with the options common to all bundles. Runtime dependencies in package.json are never inlined. */
export async function writeBundle(options: BuildOptions): Promise<void> {
  const { metafile } = await build({
    bundle: true,
    outdir: 'dist',
    platform: 'node',
    target: 'node26',
    mainFields: ['module', 'main'],
    external: Object.keys({ ...packageJson.dependencies, ...packageJson.optionalDependencies }),
    // The CommonJS build of `yaml` cannot be tree-shaken, and prints its input if LOG_STREAM or LOG_TOKENS is set.
    alias: { yaml: './node_modules/yaml/browser/index.js' },
    sourcemap: true,
    lineLimit: 400,
    legalComments: 'none',
    logLevel: 'warning',
    ...options,
    metafile: true,
  });
  recordBundleInputs(metafile);
  for (const path of Object.keys(metafile.outputs)) if (path.endsWith('.map')) removeThirdPartySources(path);
}
