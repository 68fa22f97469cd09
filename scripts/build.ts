// Bundles the package into a flat dist/. Node does not strip types under node_modules, so the TypeScript source cannot
// be shipped.
import { execFileSync } from 'node:child_process';
import { chmodSync, globSync, rmSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { BuildOptions } from 'esbuild';
import { writeBundle } from './bundle.ts';
import { writeInlinedPackageLists } from './inlined-packages.ts';

const findSourceFiles = (pattern: string) => globSync(pattern).filter((path) => !/\.(test|fixture)\.ts$/.test(path));
const toEntryPoints = (paths: string[]) => Object.fromEntries(paths.map((path) => [basename(path, '.ts'), path]));

const commonOptions = {
  splitting: true,
  format: 'esm',
  minifySyntax: true,
  minifyWhitespace: true,
} satisfies BuildOptions;

rmSync('dist', { recursive: true, force: true });

const bins = toEntryPoints(findSourceFiles('src/bin/*.ts'));
await writeBundle({
  ...commonOptions,
  entryPoints: {
    index: 'src/engine/index.ts',
    ...bins,
    ...toEntryPoints(findSourceFiles('src/**/*.{worker,entry}.ts')),
  },
  // An application's bundler may include the embedded middleware runtime, and webpack cannot parse `using`.
  supported: { using: false },
  banner: {
    js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url ?? process.execPath);",
  },
});

// The middleware client runs on edge runtimes too, so it gets no Node banner and shares no chunk with the program.
await writeBundle({
  ...commonOptions,
  entryPoints: {
    middleware: 'src/middleware/index.ts',
    'node-required': 'src/middleware/node-required.ts',
    ...toEntryPoints(findSourceFiles('src/middleware/adapters/*.ts')),
  },
  packages: 'external',
  external: ['#embedded-runtime'],
  define: { IS_BUNDLED: 'true' },
  target: 'es2023',
  chunkNames: 'client-[hash]',
});

for (const name of Object.keys(bins)) chmodSync(`dist/${name}.js`, 0o755);
for (const script of findSourceFiles('scripts/assets/*.ts')) await import(pathToFileURL(resolve(script)).href);
writeInlinedPackageLists();

if (!process.argv.includes('--no-types')) {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json'], {
    stdio: 'inherit',
  });
}
