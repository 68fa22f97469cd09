import { z } from 'zod';
import type { Settings } from '../config/settings.ts';
import { RETRIEVE_TOOL_DESCRIPTION, RETRIEVE_TOOL_NAME } from '../policy/marker.ts';
import { retrievePage } from '../policy/retrieve.ts';
import type { Store } from '../store/store.ts';
import { findOriginal } from './find-original.ts';
import { defineTool } from './serve-tools.ts';

// Changing this definition invalidates the cached prompt prefix of every running conversation, and its tokens are
// billed on every turn.
export const createRetrieveTool = (store: Store, settings: Settings) =>
  defineTool({
    name: RETRIEVE_TOOL_NAME,
    description: RETRIEVE_TOOL_DESCRIPTION,
    input: z.object({
      handle: z.string(),
      lines: z.string().optional(),
      query: z.string().optional(),
      page: z.number().optional(),
    }),
    annotations: { readOnlyHint: true, openWorldHint: false },
    meta: { 'anthropic/alwaysLoad': true },
    run: async ({ handle, ...selection }) => retrievePage(await findOriginal(store, settings, handle), selection),
  });
