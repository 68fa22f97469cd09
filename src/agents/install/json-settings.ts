// Adds and removes caveman's entries in an agent's JSON settings.
import { isDeepStrictEqual } from 'node:util';
import type { JSONPath } from 'jsonc-parser';
import { isEmptyContainer, removeJsonValue, setJsonValue } from '../../config/editors/edit-json.ts';
import { parseJsonc } from '../../config/editors/read-jsonc.ts';
import { getArrayAt, getRecordAt, getValueAt } from '../../config/editors/values.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import type { Hook, Installation } from './integration.ts';
import { invokesCavemanScript } from './node-command.ts';
import { writeSettings } from './write-settings.ts';

const listAncestorPaths = (path: JSONPath): JSONPath[] => path.map((_, depth) => path.slice(0, depth));

/**
 * Returns true if `existing` is undefined or is caveman's server. For another program's server, returns false on
 * removal and throws on install.
 */
export function canModifyServerEntry(
  existing: unknown,
  { name, components, shouldInstall }: Installation,
  file: string,
): boolean {
  if (existing === undefined || invokesCavemanScript(existing, components.server && [components.server])) return true;
  if (!shouldInstall) return false;
  throw new UserError(`${file} already has another MCP server named "${name}". Rename or remove it, and try again.`);
}

export function openJsonSettings(file: string, installation: Installation) {
  const { transaction, shouldInstall, components, preexistingEmptyPaths } = installation;
  const readText = () => transaction.read(file) ?? '';
  const readSettings = () => parseJsonc(readText(), file);
  const formatPathKey = (path: JSONPath) => `${file}#${path.join('/')}`;

  function setValue(path: JSONPath, value: unknown): void {
    for (const ancestorPath of listAncestorPaths(path))
      if (isEmptyContainer(readText(), ancestorPath)) preexistingEmptyPaths.add(formatPathKey(ancestorPath));
    try {
      writeSettings(installation, file, setJsonValue(readText(), path, value));
    } catch (error) {
      throw new UserError(`In ${file}, ${getErrorMessage(error)}. Fix the value and retry.`);
    }
  }

  /** Removes the value at `path`, and any ancestors that were created only to contain it. */
  function removeValue(path: JSONPath): void {
    transaction.write(file, removeJsonValue(readText(), path));
    const parent = path.slice(0, -1);
    if (!isEmptyContainer(readText(), parent) || preexistingEmptyPaths.delete(formatPathKey(parent))) return;
    if (parent.length > 0) removeValue(parent);
    else if (readText().trim() === '{}') writeSettings(installation, file, '');
  }

  function syncValue(path: string[], value: unknown): void {
    const existing = getValueAt(readSettings(), ...path);
    if (shouldInstall && !isDeepStrictEqual(existing, value)) setValue(path, value);
    else if (!shouldInstall && existing !== undefined) removeValue(path);
  }

  return {
    readSettings,
    syncValue,

    syncServer(section: string, server: JsonObject): void {
      const path = [section, installation.name];
      const existing = getValueAt(readSettings(), ...path);
      if (!canModifyServerEntry(existing, installation, file)) return;
      if (!shouldInstall || !isRecord(existing)) {
        syncValue(path, server);
        return;
      }
      // Updating field by field preserves the entry's formatting.
      for (const [field, value] of Object.entries(server)) syncValue([...path, field], value);
      for (const field of Object.keys(existing)) if (!(field in server)) removeValue([...path, field]);
    },

    syncArrayItem(path: string[], item: string): void {
      const items = getArrayAt(readSettings(), ...path);
      if (shouldInstall && !items.includes(item)) setValue([...path, items.length], item);
      else if (!shouldInstall && items.includes(item)) removeValue([...path, items.indexOf(item)]);
    },

    /**
     * For the schema that Claude Code, Codex and Gemini CLI share: events contain groups, and groups contain handlers.
     */
    syncHooks(eventNames: Partial<Record<Hook['event'], string>>, createGroup: (hook: Hook) => JsonObject): void {
      const missingGroups = (shouldInstall ? (components.hooks ?? []) : []).flatMap((hook) => {
        const event = eventNames[hook.event];
        return event ? { event, group: createGroup(hook) } : [];
      });
      for (const [event, groups] of Object.entries(getRecordAt(readSettings(), 'hooks'))) {
        for (const [index, group] of [...getArrayAt(groups).entries()].reverse()) {
          const matchIndex = missingGroups.findIndex((candidate) => isDeepStrictEqual(candidate, { event, group }));
          const handlers = getArrayAt(group, 'hooks');
          const cavemanHandlerIndexes = [...handlers.keys()].filter((handlerIndex) =>
            invokesCavemanScript(handlers[handlerIndex], components.hooks),
          );
          if (matchIndex >= 0) missingGroups.splice(matchIndex, 1);
          else if (cavemanHandlerIndexes.length > 0 && cavemanHandlerIndexes.length === handlers.length)
            removeValue(['hooks', event, index]);
          else
            for (const handlerIndex of cavemanHandlerIndexes.reverse())
              removeValue(['hooks', event, index, 'hooks', handlerIndex]);
        }
      }
      for (const { event, group } of missingGroups)
        setValue(['hooks', event, getArrayAt(readSettings(), 'hooks', event).length], group);
    },
  };
}
