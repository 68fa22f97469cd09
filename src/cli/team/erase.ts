import type { Command } from 'commander';
import { normalizeScopeField } from '../../middleware/client/scope.ts';
import { type ErasureFilter, planErasure } from '../../store/erase.ts';
import { formatCount } from '../../util/format-count.ts';
import { UserError } from '../../util/user-error.ts';
import { askConfirmation } from '../confirm.ts';
import { withStore } from '../core/with-store.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command
    .option('--principal <name>', 'on the provider routes and in the middleware')
    .option('--namespace <name>', 'a middleware namespace')
    .option('--session <id>', "an agent's session id, or a middleware session_id")
    .option('--handle <handle>', 'one result, or the middleware scope that contains it')
    .option('--yes', 'erase without confirmation')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nWith several filters, only what matches all of them is erased.')
    .action(({ yes, json, ...filter }: ErasureFilter & { yes?: boolean; json?: boolean }) => {
      const values = Object.values(filter);
      if (values.length === 0 || values.some((value) => !value.trim()))
        throw new UserError('Give --principal, --namespace, --session or --handle, each with a non-empty value.');
      return withStore(async (store) => {
        const { isEmpty, matched, erase } = await planErasure(store, {
          ...filter,
          namespace: filter.namespace && (await normalizeScopeField('namespace', filter.namespace)),
          scopeSessionId: filter.session && (await normalizeScopeField('session_id', filter.session)),
        });
        if (isEmpty) {
          throw new UserError(
            `Nothing in ${store.sql.path ?? 'the Postgres store'} matches. Check the spelling, and run this command with the server's variables.`,
          );
        }
        const summary = `${formatCount(matched.results, 'result')}, ${formatCount(matched.originals, 'original')} and ${formatCount(matched.scopes, 'middleware scope')}`;
        if (!yes && !(await askConfirmation(`Erase ${summary}? This cannot be undone.`)))
          throw new UserError(`Nothing was erased. Add --yes to erase ${summary}.`);
        const { deleted, isErased } = await erase();
        printReport(
          { deleted },
          json,
          () =>
            `Erased ${formatCount(deleted.originals, 'original')}, ${formatCount(deleted.replacements, 'replacement')} and ${formatCount(deleted.scopes, 'middleware scope')}.`,
        );
        if (isErased === false) {
          console.error(
            'caveman: the text is not fully erased, because the disk has no room for a copy of the store or another program has a transaction open. Fix that, and run `caveman prune --older-than 520w`.',
          );
        }
      });
    });
