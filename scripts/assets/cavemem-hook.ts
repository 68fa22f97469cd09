import { basename } from 'node:path';
import { bundleHook } from '../bundle-hook.ts';

/** Maps each dynamic import specifier of the hook, exactly as written, to its directory under src/memory. */
const DYNAMIC_IMPORTS = {
  './settings-file.ts': '',
  './settings.ts': '../config/',
  './store/mirror-notes.ts': 'store/',
  './capture/spool.ts': 'capture/',
  './spool.ts': 'capture/',
  './redact-vendor-tokens.ts': 'privacy/',
};
const getBundleName = (path: string) => `cavemem-${basename(path, '.ts')}`;
const lazyEntryPoints = Object.entries(DYNAMIC_IMPORTS).map(([path, directory]) => [
  getBundleName(path),
  `src/memory/${directory}${basename(path)}`,
]);

await bundleHook(
  { 'cavemem-hook': 'src/memory/capture/run-hook.ts', ...Object.fromEntries(lazyEntryPoints) },
  Object.fromEntries(Object.keys(DYNAMIC_IMPORTS).map((path) => [path, getBundleName(path)])),
);
