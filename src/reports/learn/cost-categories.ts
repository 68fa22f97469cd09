interface CostCategoryDefinition {
  title: string;
  fix: string;
  /** Whether the proxy can compress the category. */
  isCompressible?: boolean;
  /** The category that includes this one. */
  partOf?: 'tools';
}

const DEFINITIONS = {
  tools: {
    title: 'Tool results',
    fix: 'Run the agent through caveman. Files that it opens are sent verbatim, so ask it to search first and read line ranges.',
    isCompressible: true,
  },
  commands: {
    title: 'Shell commands',
    partOf: 'tools',
    fix: 'If a command compresses poorly, ask for less output in your instruction file: --quiet, --stat, -l, or a filter.',
    isCompressible: true,
  },
  rereads: {
    title: 'Files read again',
    partOf: 'tools',
    fix: 'caveman replaces lines that are already in the conversation with a back-reference. Splitting a large file helps further.',
    isCompressible: true,
  },
  thinking: {
    title: 'Earlier thinking',
    fix: "It is sent again with every request. A checkpoint removes Claude's, and a lower effort setting produces less.",
  },
  arguments: {
    title: 'Earlier call arguments',
    fix: 'Every file and edit that the model wrote is sent again with every request, until a compaction or a new session.',
  },
  messages: {
    title: 'Earlier messages',
    fix: 'They stay until a compaction. Start a new session for a new task, and turn off hooks that inject much text.',
  },
  output: {
    title: 'Output',
    fix: 'caveman does not change it. A lower effort setting reduces thinking.',
  },
  instructions: {
    title: 'Instruction files',
    fix: 'They are sent with every request. Keep the rules that always apply, and move the rest to skills or linked files.',
  },
  catalogs: {
    title: 'System prompts and tool catalogs',
    fix: "They are sent with every request. Turn off the MCP servers and skills that a project does not use, and leave the agent's tool search on.",
  },
  cacheMisses: {
    title: 'Cache misses (paid on top of a hit)',
    fix: 'A miss pays for the whole conversation again, so a shorter one makes each miss cheaper.',
  },
} satisfies Record<string, CostCategoryDefinition>;

export type CostCategoryKind = keyof typeof DEFINITIONS;

export const COST_CATEGORIES: Record<CostCategoryKind, CostCategoryDefinition> = DEFINITIONS;

export const CACHE_MISS_FIXES = {
  'another model': 'Switch models at the start of a session.',
  'a pause longer than the cache lifetime': 'Compact before a break, or start afresh after it.',
  'a changed or uncached prompt': 'Keep tools, MCP servers and settings the same in a session.',
};
