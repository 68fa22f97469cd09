// Settings for memory. They are stored under "memory" in ~/.cave/settings.json, a file that other programs also write.
import {
  createEnumParser,
  createRangeParser,
  defineSetting,
  parseBoolean,
  parseHttpUrl,
  parseList,
  parseNonNegativeInteger,
  parseString,
} from './setting.ts';

export const memorySettings = {
  enabled: defineSetting({
    key: 'memory.enabled',
    env: 'CAVEMEM_ENABLED',
    description: 'Whether the hooks record and inject anything.',
    default: true,
    parse: parseBoolean,
  }),
  provider: defineSetting({
    key: 'memory.provider',
    description:
      '`cavemem` records sessions in a database; `files` keeps only saved notes, as Markdown in the project.',
    default: 'cavemem' as 'cavemem' | 'files',
    parse: createEnumParser('cavemem', 'files'),
  }),
  filesDir: defineSetting({
    key: 'memory.files.dir',
    description: 'The directory where the `files` provider stores its notes, relative to the project root.',
    default: '.cave/memory',
    parse: parseString,
  }),
  maxInjectTokens: defineSetting({
    key: 'memory.maxInjectTokens',
    description: 'The maximum number of tokens in one injection. 0 disables injection.',
    default: 2000,
    parse: parseNonNegativeInteger,
  }),
  alpha: defineSetting({
    key: 'memory.alpha',
    description:
      'The weight of the semantic score against the lexical score in a search: 0 is BM25 only, 1 is vectors only.',
    default: 0.5,
    parse: createRangeParser(0, 1),
  }),
  excludePaths: defineSetting({
    key: 'memory.excludePaths',
    description: 'Globs of files whose tool calls are never recorded, in addition to `.env*` and key files.',
    default: [] as string[],
    parse: parseList,
  }),
  dataDir: defineSetting({
    key: 'memory.dataDir',
    env: 'CAVEMEM_HOME',
    description: 'The directory of the databases, instead of `~/.cavemem`.',
    default: undefined,
    parse: parseString,
  }),
  modelDir: defineSetting({
    key: 'memory.modelDir',
    env: 'CAVEMEM_MODEL_DIR',
    description: 'The directory of the embedding model, instead of `~/.cavemem/models`.',
    default: undefined,
    parse: parseString,
  }),
  modelHub: defineSetting({
    env: 'HF_ENDPOINT',
    description: 'The hub that `cavemem reindex` fetches the embedding model from.',
    default: 'https://huggingface.co',
    parse: parseHttpUrl,
  }),
};
