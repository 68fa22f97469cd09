// ~/.cave/settings.json is shared with other programs. Only its "memory" section is read or modified.
import { parseJsonc } from '../config/editors/read-jsonc.ts';
import type { JsonObject } from '../util/is-record.ts';

export const readMemorySection = (source: string, path: string): JsonObject =>
  Object.fromEntries(Object.entries(parseJsonc(source, path)).filter(([key]) => /^memory(\.|$)/i.test(key)));
