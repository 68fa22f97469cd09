import { type ProtectRules, protectSettings } from '../../config/protect-settings.ts';
import type { Entry } from '../../policy/conversation.ts';
import { findProtectedEntries } from '../../policy/protection/protection-matcher.ts';
import type { Capabilities } from '../protocol.ts';

const rulesCache = new WeakMap<Capabilities, ProtectRules>();

function mergeRules({ protect }: Capabilities): ProtectRules {
  const mergeGlobs = (
    runtimeGlobs: string[] | undefined,
    { env = '', parse }: typeof protectSettings.protectedTools,
  ) => [...parse(runtimeGlobs ?? []), ...parse(globalThis.process?.env?.[env] ?? '')];
  return {
    protectedTools: mergeGlobs(protect?.tools, protectSettings.protectedTools),
    protectedCommands: mergeGlobs(protect?.commands, protectSettings.protectedCommands),
    protectedPaths: mergeGlobs(protect?.paths, protectSettings.protectedPaths),
  };
}

/** Returns the entries that the runtime's `protect` settings, or this process's `CAVEMAN_PROTECT_*` variables, name. */
export const findProtectedResults = (entries: readonly Entry[], capabilities: Capabilities): Set<Entry> =>
  findProtectedEntries(entries, rulesCache.getOrInsertComputed(capabilities, mergeRules));
