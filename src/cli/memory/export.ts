import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { getGlobalTarget } from '../../memory/global-memory.ts';
import type { Memory } from '../../memory/open-memory.ts';
import { runWithExistingMemory } from '../../memory/run-with-memory.ts';
import { exportJson, exportMarkdown } from '../../memory/transfer/export-formats.ts';
import { addProjectOption, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

export default (command: Command) =>
  addProjectOption(command)
    .argument('[file]', 'a new file to write instead of stdout')
    .addOption(
      new Option('--format <format>', 'defaults to md, or to json when the file extension is .json or .jsonl').choices([
        'md',
        'json',
      ]),
    )
    .addOption(new Option('--json', 'the same as --format json').implies({ format: 'json' }))
    .option('--global', 'export the facts that are saved for all projects')
    .action(async (file: string | undefined, options: CommonOptions & { format?: string; global?: boolean }) => {
      const projectTarget = await resolveMemoryTarget(options);
      const target = options.global ? getGlobalTarget(projectTarget) : projectTarget;
      const isJson = options.format ? options.format === 'json' : /\.jsonl?$/i.test(file ?? '');
      async function writeExport(memory?: Memory) {
        const chunks = isJson ? exportJson(target.project, memory) : exportMarkdown(memory);
        await pipeline(chunks, file ? createWriteStream(file, { flags: 'wx', mode: 0o600 }) : process.stdout);
        return true;
      }
      if (!(await runWithExistingMemory(target, writeExport))) await writeExport();
    });
