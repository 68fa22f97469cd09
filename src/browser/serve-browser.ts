import type { Settings } from '../config/settings.ts';
import { createRetrieveTool } from '../mcp/retrieve-tool.ts';
import { serveTools } from '../mcp/serve-tools.ts';
import { formatToolMarker } from '../policy/marker.ts';
import { openStore } from '../store/open-store.ts';
import { createBridge } from './bridge.ts';
import { createBrowserTools } from './browser-tools.ts';
import { createOriginalSaver } from './original-saver.ts';

/** Starts an MCP server with its own browser. Both exit when the client disconnects. */
export async function serveBrowser(settings: Settings, session: string): Promise<void> {
  const store = await openStore(settings);
  const runRequest = createBridge({ settings, session, saveOriginal: createOriginalSaver(store, formatToolMarker) });
  const shutDown = () => runRequest({ op: 'close' }).finally(() => process.exit());
  process.stdin.once('close', shutDown);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, shutDown);
  serveTools('caveman-browser', [
    ...createBrowserTools(settings.browserPermissions, runRequest),
    createRetrieveTool(store, settings),
  ]);
}
