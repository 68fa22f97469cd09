import type { Command } from 'commander';
import { findOriginal } from '../../mcp/find-original.ts';
import { type Selection, selectText } from '../../policy/retrieve.ts';
import { withStore } from './with-store.ts';

/** Encodes `text` as WTF-8: UTF-8 in which a lone surrogate is encoded as three bytes instead of being replaced. */
const encodeWtf8 = (text: string) =>
  Buffer.concat(
    text.split(/(\p{Surrogate})/u).map((part, index) => {
      const codeUnit = part.charCodeAt(0);
      return index % 2 ? Buffer.of(0xed, 0x80 | ((codeUnit >> 6) & 0x3f), 0x80 | (codeUnit & 0x3f)) : Buffer.from(part);
    }),
  );

export default (command: Command) =>
  command
    .argument('<handle>', 'the ccr_… from a marker')
    .option('--lines <from-to>', 'only these lines, counting from 1')
    .option('--query <words>', 'only the passages that match')
    .option('--json', 'print {handle, text}')
    .action((handle: string, { json, ...selection }: Selection & { json?: boolean }) =>
      withStore(async (store, settings) => {
        const text = selectText(await findOriginal(store, settings, handle), selection);
        process.stdout.write(json ? `${JSON.stringify({ handle, text })}\n` : encodeWtf8(text));
      }),
    );
