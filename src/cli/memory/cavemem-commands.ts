import type { Commands } from '../run-program.ts';

/** Each command is available as both `cavemem NAME` and `caveman memory NAME`. */
export const cavememCommands: Commands = {
  install: {
    summary: "add memory's hooks, tools and slash command to your agents",
    load: () => import('./install.ts'),
  },
  uninstall: {
    summary: 'remove them from your agents, and keep the stored observations',
    load: () => import('./uninstall.ts'),
  },
  status: {
    summary: 'show what is stored, how search works and which agents have memory',
    load: () => import('./status.ts'),
  },
  doctor: { summary: 'run a real hook and read its observation back', load: () => import('./doctor.ts') },
  search: { summary: "search this project's memory", load: () => import('./search.ts') },
  save: { summary: 'remember a fact', load: () => import('./save.ts') },
  show: { summary: 'print observations in full', load: () => import('./show.ts') },
  forget: { summary: 'delete observations from memory', load: () => import('./forget.ts') },
  redact: { summary: 'apply the current redaction rules to everything stored', load: () => import('./redact.ts') },
  backfill: {
    summary: "load this project's past sessions from the agents' histories",
    load: () => import('./backfill.ts'),
  },
  export: { summary: "export this project's memory", load: () => import('./export.ts') },
  import: {
    summary: "import an export file, JSON Lines, or the cavemem npm package's database",
    load: () => import('./import.ts'),
  },
  sync: { summary: "import Claude Code's notes on this project", load: () => import('./sync.ts') },
  consolidate: { summary: 'have a model distil recent sessions into facts', load: () => import('./consolidate.ts') },
  off: { summary: 'pause recording and injection', load: () => import('./off.ts') },
  on: { summary: 'resume recording and injection', load: () => import('./on.ts') },
  config: { summary: "show or change memory's settings", load: () => import('./config.ts') },
  reindex: { summary: 'fetch the embedding model and compute missing vectors', load: () => import('./reindex.ts') },
  mcp: { summary: "serve memory's tools over stdio (agents run this)", load: () => import('./mcp.ts') },
  hook: { summary: "handle an agent's event from stdin (agents run this)", load: () => import('./hook.ts') },
};
