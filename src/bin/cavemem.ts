#!/usr/bin/env node
import { runBundledHook } from '../memory/capture/run-bundled-hook.ts';

process.getBuiltinModule('node:module').enableCompileCache();
const [command, action, ...hookArguments] = process.argv.slice(2);
const isHook =
  command === 'hook' &&
  action === 'run' &&
  hookArguments[0] &&
  !hookArguments.includes('--help') &&
  !hookArguments.includes('-h');

// A hook runs after every agent step, so the build emits a separate bundle for it that omits the command-line parser.
if (isHook && import.meta.url.endsWith('.js'))
  await runBundledHook(`${import.meta.dirname}/cavemem-hook.cjs`, hookArguments);
else await import('../cli/memory/cavemem.ts');
