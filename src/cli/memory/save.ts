import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { getGlobalTarget } from '../../memory/global-memory.ts';
import { runWithMemory } from '../../memory/run-with-memory.ts';
import { type SavedNote, saveNote } from '../../memory/save-note.ts';
import { isGlobalId } from '../../memory/store/global-ids.ts';
import { toSingleLine } from '../../memory/truncate.ts';
import { printReport } from '../print-report.ts';
import {
  addProjectAndJsonOptions,
  allowDashedText,
  type CommonOptions,
  formatIds,
  parseIdList,
  resolveMemoryTarget,
} from './common-options.ts';

const SIMILAR_FACT_CHARS = 120;

const formatSavedNote = ({ id, replaced, similar }: SavedNote, wasRedacted: boolean) =>
  [
    `Saved as #${id}${isGlobalId(id) ? ' for all projects' : ''}${wasRedacted ? ', without its private parts and secrets' : ''}.${replaced.length > 0 ? ` It replaces ${formatIds(replaced)}.` : ''}`,
    ...similar.map(
      (fact) =>
        `#${fact.id} is similar: "${toSingleLine(fact.content, SIMILAR_FACT_CHARS)}". If it is outdated, save again with --replaces ${fact.id}.`,
    ),
  ].join('\n');

export default (command: Command) =>
  allowDashedText(addProjectAndJsonOptions(command))
    .argument('<text...>', 'the fact, or - to read it from stdin')
    .option('--replaces <id>', 'an older fact to supersede; repeatable', parseIdList)
    .option('--global', 'save the fact for all projects')
    .action(async (words: string[], options: CommonOptions & { replaces?: number[]; global?: boolean }) => {
      const fact = words.join(' ') === '-' ? await text(process.stdin) : words.join(' ');
      const target = await resolveMemoryTarget(options);
      const isGlobal = options.global ?? options.replaces?.some(isGlobalId);
      const saved = await runWithMemory(isGlobal ? getGlobalTarget(target) : target, (memory) =>
        saveNote(memory, fact, options.replaces),
      );
      printReport(saved, options.json, () =>
        formatSavedNote(saved, saved.content !== fact.replaceAll('\r\n', '\n').trim()),
      );
    });
