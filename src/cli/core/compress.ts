import type { Command } from 'commander';
import { outlineCode } from '../../engine/index.ts';
import { compressAndStore } from '../../policy/compress-and-store.ts';
import type { CompressionJob } from '../../policy/compress-tool-result.ts';
import { validateTransformNames } from '../../policy/transforms.ts';
import { describeStoreFailure } from '../../store/describe-failure.ts';
import { readInput } from './read-input.ts';
import { withStore } from './with-store.ts';

interface Options {
  query?: string;
  type?: string;
  language?: string;
  lossless?: boolean;
  json?: boolean;
}

export default (command: Command) =>
  command
    .argument('[file]', 'default: stdin')
    .option('--query <words>', 'search terms that determine which content is kept')
    .option(
      '--type <format>',
      'override format detection; `code` produces an outline, `tools` compresses a tool catalog',
    )
    .option('--language <name>', 'the language for an outline, if the file name does not identify it')
    .option('--lossless', 'use only lossless compression')
    .option('--json', 'print JSON, with the handle and token estimates')
    .action((file: string | undefined, { query, type, language, lossless, json }: Options) =>
      withStore(async (store, settings) => {
        const { disabledTransforms: disabled, home } = settings;
        validateTransformNames(disabled);
        const options = {
          via: 'command',
          query: { task: query },
          type: type?.toLowerCase(),
          lossy: !lossless,
          disabled,
          protectRules: settings,
          cwd: process.cwd(),
          path: file,
        } as const;
        const createOutline = ({ text, marker }: CompressionJob) => outlineCode(text, { language, path: file, marker });
        const shape = options.type === 'code' && !lossless ? createOutline : undefined;
        const { storeFailure, ...result } = await compressAndStore(store, await readInput(file), {
          ...options,
          compressor: shape,
        });
        if (storeFailure) console.error(`caveman: ${describeStoreFailure(storeFailure, home)}`);
        process.stdout.write(json ? `${JSON.stringify(result, null, 2)}\n` : result.text);
      }),
    );
