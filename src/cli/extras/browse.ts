import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { type BrowserRequest, DIRECTIONS, MAX_WAIT_SECONDS } from '../../browser/request.ts';
import { sendSessionRequest } from '../../browser/send-session-request.ts';
import { createRangeParser } from '../../config/setting.ts';
import { loadSettings } from '../../config/settings.ts';
import { getErrorMessage } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';

const createNumberParser = (min: number, max: number) => (text: string) => {
  try {
    return createRangeParser(min, max)(text);
  } catch (error) {
    throw new InvalidArgumentError(getErrorMessage(error));
  }
};

const createSessionOption = () =>
  new Option('--session <name>', 'a separate browser and profile').env('CAVEMAN_BROWSER_SESSION').default('default');

export default function configureBrowseCommand(browse: Command): void {
  /** The command's arguments and options become the request fields of the same name. */
  function addOperation(usage: string, summary: string): Command {
    const command = browse
      .command(usage)
      .description(summary)
      .addOption(createSessionOption())
      .option('--json', 'print JSON');
    return command.action(async () => {
      const { session, json, ...options } = command.opts();
      const fields = command.registeredArguments.map((field, index) => [field.name(), command.processedArgs[index]]);
      const request = { ...options, ...Object.fromEntries(fields), op: command.name() } as BrowserRequest;
      printReport({ text: await sendSessionRequest(await loadSettings(), session, request) }, json, ({ text }) => text);
    });
  }
  const addReadOperation = (usage: string, summary: string) =>
    addOperation(usage, summary)
      .option('-q, --query <words>', 'show only what matches')
      .option('--from <line>', 'start at this line', createNumberParser(1, Number.MAX_SAFE_INTEGER))
      .option('--details', 'include link URLs, and every option of a select element');
  const addActOperation = (usage: string, summary: string) =>
    addOperation(usage, `${summary} (needs the act permission)`).option('--accept', 'accept a confirm dialog');

  addReadOperation('open <url>', "open a URL, or a link's reference such as link3, and show the page");
  addReadOperation('snapshot', 'show the page again, or another part of it').option(
    '--wait <seconds>',
    'timeout for the query to match',
    createNumberParser(0, MAX_WAIT_SECONDS),
  );
  addOperation('scroll', 'scroll, to load more')
    .addArgument(new Argument('[direction]').choices(DIRECTIONS).default('down'))
    .argument('[ref]', 'an element inside the container to scroll');
  addOperation('back', 'go back, or close the tab that a link opened');
  addActOperation('click <ref>', 'click');
  addActOperation('type <ref> <text>', "replace a field's text").option('--submit', 'then press Enter');
  addActOperation('select <ref> <options...>', 'select options in a list, by label or value');
  addActOperation('press <key>', 'press a key, such as Escape or Control+A');
  addOperation('eval <script>', 'evaluate a JavaScript expression in the page (needs the eval permission)');
  addOperation('close', 'close the browser');

  browse
    .command('mcp')
    .description('serve the permitted commands as MCP tools over stdio')
    .addOption(createSessionOption())
    .action(async ({ session }) => {
      const { serveBrowser } = await import('../../browser/serve-browser.ts');
      await serveBrowser(await loadSettings(), session);
    });
}
