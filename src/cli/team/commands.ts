import type { Commands } from '../run-program.ts';

export const teamCommands: Commands = {
  login: { summary: "send your agents through a team's proxy", load: () => import('./login.ts') },
  whoami: { summary: 'show which proxy you use, and check the token', load: () => import('./whoami.ts') },
  logout: { summary: 'delete the token and revert to a local proxy', load: () => import('./logout.ts') },
  token: { summary: "generate a token for a team's token map", load: () => import('./token.ts') },
  erase: {
    summary: 'erase stored content by principal, namespace, session or handle',
    load: () => import('./erase.ts'),
  },
  reseal: { summary: 're-encrypt all stored data with the first key', load: () => import('./reseal.ts') },
  telemetry: { summary: 'show or change whether usage events are sent', load: () => import('./telemetry.ts') },
};
