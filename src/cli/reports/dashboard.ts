import { once } from 'node:events';
import type { Command } from 'commander';
import { openBrowser } from '../../dashboard/open-browser.ts';
import { startDashboard } from '../../dashboard/start-dashboard.ts';
import { withStore } from '../core/with-store.ts';

export default (command: Command) =>
  command
    .option('--port <port>', 'the loopback port to listen on, instead of a free one')
    .option('--no-open', 'print the link, and start no browser')
    .action(({ port, open }: { port?: string; open: boolean }) =>
      withStore(async (store, settings) => {
        await using dashboard = await startDashboard(store, settings, Number(port ?? 0));
        const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
        console.log(
          `${dashboard.url}\nThe link grants access to your tool output, so do not share it. Ctrl+C stops the dashboard.`,
        );
        if (open) openBrowser(dashboard.createOneTimeUrl());
        await stopped;
      }),
    );
