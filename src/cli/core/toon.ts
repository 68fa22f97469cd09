import type { Command } from 'commander';
import { toonDecode, toonEncode } from '../../engine/json/toon.ts';
import { readInput } from './read-input.ts';

export default (command: Command) => {
  const directions = [
    ['encode', 'JSON to TOON', toonEncode],
    ['decode', 'TOON to JSON', toonDecode],
  ] as const;
  for (const [name, summary, convert] of directions) {
    command
      .command(name)
      .description(summary)
      .argument('[file]', 'default: stdin')
      .action(async (file?: string) => console.log(convert(await readInput(file))));
  }
};
