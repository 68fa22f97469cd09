import { AGENTS } from '../../agents/registry.ts';
import type { Commands } from '../run-program.ts';

export const agentCommands: Commands = {
  ...Object.fromEntries(
    Object.entries(AGENTS).map(([name, { title }]) => [
      name,
      { summary: `run ${title} through the proxy`, load: () => import('./agent.ts') },
    ]),
  ),
  wrap: { summary: 'run an agent through the proxy, by name', load: () => import('./wrap.ts') },
  run: { summary: 'run any program through the proxy', load: () => import('./run.ts') },
  enable: {
    summary: 'send a plain agent through the proxy from now on, also in IDEs',
    load: () => import('./enable.ts'),
  },
  disable: { summary: 'revert what enable changed', load: () => import('./disable.ts') },
  statusline: { summary: "print a Claude Code session's context and saving", load: () => import('./statusline.ts') },
  setup: {
    summary: 'compress output with a hook, for an agent that cannot use the proxy',
    load: () => import('./setup.ts'),
  },
  shrink: { summary: "compress a command's output, or stdin", load: () => import('./shrink.ts') },
  doctor: { summary: 'test each component, and suggest a fix for each failure', load: () => import('./doctor.ts') },
  uninstall: {
    summary: 'remove the caveman hooks, servers and base URLs from every agent; data is kept',
    load: () => import('./uninstall.ts'),
  },
};
