import type { Command } from 'commander';
import { generateToken } from '../../team-client/generate-token.ts';
import { printReport } from '../print-report.ts';

const formatToken = ({ token, entry }: ReturnType<typeof generateToken>) => `The token, which is stored nowhere:

  ${token}

Its entry, to add under \`principals:\` in the file that CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE names:

  - name: ${JSON.stringify(entry.name)}
    namespaces: ${JSON.stringify(entry.namespaces)}${entry.providers ? '\n    providers: true' : ''}
    token_sha256: ${JSON.stringify(entry.token_sha256)}`;

export default (command: Command) =>
  command
    .command('new')
    .description('print a new token and its entry for the token map')
    .argument('<name>', "the principal's name")
    .option('--namespace <globs...>', 'the namespaces that it may use; default: the principal name')
    .option('--providers', "also allow the provider routes, with the server's API keys, and `caveman login`")
    .option('--json', 'print {token, entry}')
    .action(
      (
        name: string,
        { namespace = [name], providers, json }: { namespace?: string[]; providers?: boolean; json?: boolean },
      ) => printReport(generateToken(name, namespace, providers), json, formatToken),
    );
