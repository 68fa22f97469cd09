// The tools of `caveman mcp` besides retrieve.
import { z } from 'zod';
import type { Settings } from '../config/settings.ts';
import { toonDecode, toonEncode } from '../engine/json/toon.ts';
import { compressAndStore } from '../policy/compress-and-store.ts';
import { validateTransformNames } from '../policy/transforms.ts';
import { readTotals } from '../reports/totals.ts';
import type { Store } from '../store/store.ts';
import { parseDuration } from '../util/parse-duration.ts';
import { defineTool, type Tool } from './serve-tools.ts';

const READ_ONLY_ANNOTATIONS = { readOnlyHint: true, openWorldHint: false };

export const createUtilityTools = (store: Store, settings: Settings): Tool[] => [
  defineTool({
    name: 'caveman_compress',
    description: 'Shorten a long text. If anything is left out, the first line has a handle for caveman_retrieve.',
    input: z.object({ text: z.string(), query: z.string().optional().describe('what to keep') }),
    annotations: { destructiveHint: false, openWorldHint: false },
    run: async ({ text, query }) => {
      const disabled = settings.disabledTransforms;
      validateTransformNames(disabled);
      return (
        await compressAndStore(store, text, { via: 'tool', query: { task: query }, disabled, protectRules: settings })
      ).text;
    },
  }),
  defineTool({
    name: 'caveman_stats',
    description: "The proxy's usage and estimated net savings, as JSON.",
    input: z.object({ since: z.string().optional().describe('such as 24h; 30d by default') }),
    annotations: READ_ONLY_ANNOTATIONS,
    run: async ({ since = '30d' }) =>
      JSON.stringify(await readTotals(store, settings, Date.now() - parseDuration(since))),
  }),
  defineTool({
    name: 'caveman_toon_encode',
    description: 'Convert JSON text to TOON, which is shorter for lists of flat records.',
    input: z.object({ json: z.string() }),
    annotations: READ_ONLY_ANNOTATIONS,
    run: ({ json }) => toonEncode(json),
  }),
  defineTool({
    name: 'caveman_toon_decode',
    description: 'Convert TOON to JSON text.',
    input: z.object({ toon: z.string() }),
    annotations: READ_ONLY_ANNOTATIONS,
    run: ({ toon }) => toonDecode(toon),
  }),
];
