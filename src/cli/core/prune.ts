import type { Command } from 'commander';
import { measureOnlyCopies, pruneStore } from '../../store/prune.ts';
import { formatBytes } from '../../util/format-bytes.ts';
import { formatCount } from '../../util/format-count.ts';
import { parseDuration } from '../../util/parse-duration.ts';
import { askConfirmation } from '../confirm.ts';
import { printReport } from '../print-report.ts';
import { withStore } from './with-store.ts';

const formatAmount = ({ originals, bytes }: { originals: number; bytes: number }) =>
  `${formatCount(originals, 'original')} (${formatBytes(bytes)})`;

export default (command: Command) =>
  command
    .requiredOption('--older-than <duration>', 'unused for this duration, such as 30d or 12h')
    .option('--yes', 'also delete originals that have no other copy, without confirmation')
    .option('--json', 'print JSON')
    .action(({ olderThan, yes, json }: { olderThan: string; yes?: boolean; json?: boolean }) =>
      withStore(async (store) => {
        const cutoffMs = Date.now() - parseDuration(olderThan);
        const onlyCopyAmount = await measureOnlyCopies(store, cutoffMs);
        const question = `${formatAmount(onlyCopyAmount)} came from hooks, shrink or compress, and may exist nowhere else. Delete them too?`;
        const includeOnlyCopies = onlyCopyAmount.originals === 0 || yes || (await askConfirmation(question));
        const { isErased, ...counts } = await pruneStore(store, cutoffMs, includeOnlyCopies);
        const report = { ...counts, keptOnlyCopies: includeOnlyCopies ? 0 : onlyCopyAmount.originals };
        printReport(report, json, ({ deleted: { originals, replacements, bytes }, rolledUpRequests }) =>
          [
            `Deleted ${formatCount(originals, 'original')} and ${formatCount(replacements, 'replacement')} (${formatBytes(bytes)}).`,
            rolledUpRequests > 0 && `Rolled up ${formatCount(rolledUpRequests, 'request')}.`,
            !includeOnlyCopies &&
              `Kept ${formatAmount(onlyCopyAmount)} that may exist nowhere else; --yes deletes them too.`,
          ]
            .filter(Boolean)
            .join(' '),
        );
        if (isErased === false) {
          console.error(
            'caveman: the deleted text is not fully erased, because the disk has no room for a copy of the store or another program has a transaction open. Fix that, and run this command again.',
          );
        }
      }),
    );
