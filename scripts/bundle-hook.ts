// A hook process starts on every tool call of an agent. A single CommonJS bundle starts much faster than about thirty
// of the program's shared ES modules.
import { writeBundle } from './bundle.ts';

/**
 * Writes each of `entryPoints` to dist/NAME.cjs. `lazyImports` maps dynamic import specifiers to entry point names, so
 * that large, rarely used code is not read at startup.
 */
export async function bundleHook(
  entryPoints: Record<string, string>,
  lazyImports: Record<string, string>,
): Promise<void> {
  await writeBundle({
    entryPoints,
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    supported: { 'dynamic-import': false },
    minify: true,
    plugins: [
      {
        name: 'lazy-imports',
        setup: ({ onResolve }) =>
          onResolve({ filter: /./ }, ({ path, kind }) =>
            kind === 'dynamic-import' && lazyImports[path]
              ? { path: `./${lazyImports[path]}.cjs`, external: true }
              : undefined,
          ),
      },
    ],
  });
}
