import { type Command, InvalidArgumentError } from 'commander';
import { runHybridSearch, type SearchResult } from '../../memory/hybrid-search.ts';
import { formatObservationLabel } from '../../memory/observation.ts';
import { runWithExistingMemory } from '../../memory/run-with-memory.ts';
import { SEARCHABLE_KINDS } from '../../memory/search/filters.ts';
import { MAX_HITS } from '../../memory/search/search.ts';
import { printReport } from '../print-report.ts';
import {
  addProjectAndJsonOptions,
  allowDashedText,
  type CommonOptions,
  parsePositiveInteger,
  resolveMemoryTarget,
} from './common-options.ts';

const formatSearchResult = (hit: SearchResult) =>
  `${formatObservationLabel(hit)}\n${hit.snippet.replaceAll(/^/gm, '  ')}`;

function parseKindList(text: string, kinds: string[] = []): string[] {
  const newKinds = text.toLowerCase().split(',');
  if (newKinds.every((kind) => SEARCHABLE_KINDS.some((knownKind) => knownKind === kind)))
    return [...kinds, ...newKinds];
  throw new InvalidArgumentError(`Expected one of ${SEARCHABLE_KINDS.join(', ')}.`);
}

export default (command: Command) =>
  allowDashedText(addProjectAndJsonOptions(command))
    .argument('<query...>', 'words, a path, an error or a question')
    .option('-n, --limit <count>', `maximum number of hits, up to ${MAX_HITS}`, parsePositiveInteger, 10)
    .option('--kind <kind>', `only these kinds, repeatable: ${SEARCHABLE_KINDS.join(', ')}`, parseKindList)
    .option('--file <path>', 'only observations that name this file')
    .option('--session <id>', 'only observations of this session')
    .action(
      async (
        words: string[],
        options: CommonOptions & { limit: number; kind?: string[]; file?: string; session?: string },
      ) => {
        const target = await resolveMemoryTarget(options);
        const filters = { kinds: options.kind, file: options.file, sessionId: options.session };
        const request = { query: words.join(' '), limit: Math.min(options.limit, MAX_HITS), filters };
        const hits =
          (await runWithExistingMemory(target, (memory) => runHybridSearch(target, memory, request))) ??
          (await runHybridSearch(target, undefined, request));
        printReport(
          hits,
          options.json,
          (results) =>
            results.map(formatSearchResult).join('\n') || `Nothing matches in the memory of ${target.project}.`,
        );
      },
    );
