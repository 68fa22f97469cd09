#!/usr/bin/env node
const { createRequire, enableCompileCache } = process.getBuiltinModule('node:module');
// The status line runs after every message, so the build emits a bundle for it that omits the command-line parser.
if (process.argv.slice(2).join(' ') === 'statusline' && import.meta.url.endsWith('.js')) {
  createRequire(import.meta.url)(`${import.meta.dirname}/statusline.cjs`);
} else {
  enableCompileCache();
  await import('../cli/caveman.ts');
}
