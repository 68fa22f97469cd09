import type { Commands } from '../run-program.ts';

export const coreCommands: Commands = {
  start: { summary: 'run the proxy in the foreground', load: () => import('./start.ts') },
  status: {
    summary: 'show the proxy, the store, and why results were or were not compressed',
    load: () => import('./status.ts'),
  },
  compress: { summary: 'compress a file or stdin, and store the original', load: () => import('./compress.ts') },
  retrieve: { summary: 'print the exact original for a handle', load: () => import('./retrieve.ts') },
  prune: { summary: 'delete stored tool output that has not been used recently', load: () => import('./prune.ts') },
  toon: { summary: 'convert between JSON and TOON', load: () => import('./toon.ts') },
  config: { summary: 'read and change settings', load: () => import('./config.ts') },
  mcp: { summary: 'serve the caveman tools over stdio', load: () => import('./mcp.ts') },
};
