// Codex silently skips a hook until config.toml contains its hash, under a key derived from its position in hooks.json.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { setTomlTable } from '../../config/editors/toml.ts';
import { getArrayAt, getRecordAt, getStringAt, getValueAt } from '../../config/editors/values.ts';
import type { JsonObject } from '../../util/is-record.ts';

export interface KeyedHook {
  key: string;
  event: string;
  matcher: string | undefined;
  handler: unknown;
}

export const listKeyedHooks = (file: string, settings: JsonObject): KeyedHook[] =>
  Object.entries(getRecordAt(settings, 'hooks')).flatMap(([name, groups]) => {
    const event = name.replace(/\B[A-Z]/g, '_$&').toLowerCase();
    return getArrayAt(groups).flatMap((group, groupIndex) =>
      getArrayAt(group, 'hooks').map((handler, index) => ({
        key: `${file}:${event}:${groupIndex}:${index}`,
        event,
        matcher: getStringAt(group, 'matcher'),
        handler,
      })),
    );
  });

/** Codex hashes these fields in this order. */
function computeHookHash({ event, matcher, handler }: KeyedHook): string {
  const [command, timeout] = [getValueAt(handler, 'command'), getValueAt(handler, 'timeout')];
  const identity = { event_name: event, hooks: [{ async: false, command, timeout, type: 'command' }], matcher };
  return `sha256:${hash('sha256', JSON.stringify(identity))}`;
}

/**
 * Marks the hooks that satisfy `isCavemanHandler` as trusted. Any other hook keeps its trust state when its key
 * changes, and never gains trust.
 */
export function updateHookTrust(
  config: { text: string; value: JsonObject },
  hooks: { before: KeyedHook[]; after: KeyedHook[] },
  isCavemanHandler: (handler: unknown) => boolean,
): string {
  const getTrustState = (hook?: KeyedHook) => (hook ? getRecordAt(config.value, 'hooks', 'state', hook.key) : {});
  const states = new Map<string, JsonObject>(hooks.before.map(({ key }) => [key, {}]));
  const unmatched = new Set(hooks.before);
  for (const hook of hooks.after) {
    const previousHook = unmatched
      .values()
      .find((candidate) => isDeepStrictEqual({ ...candidate, key: hook.key }, hook));
    if (previousHook) unmatched.delete(previousHook);
    states.set(hook.key, {
      ...getTrustState(previousHook),
      ...(isCavemanHandler(hook.handler) && { trusted_hash: computeHookHash(hook) }),
    });
  }
  return states
    .entries()
    .reduce(
      (text, [key, state]) =>
        setTomlTable(text, ['hooks', 'state', key], Object.keys(state).length > 0 ? state : undefined),
      config.text,
    );
}
