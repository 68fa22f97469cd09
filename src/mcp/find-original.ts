import type { Settings } from '../config/settings.ts';
import { HANDLE_PATTERN } from '../policy/marker.ts';
import { createUnknownHandleError } from '../policy/retrieve.ts';
import { readOriginal } from '../store/originals.ts';
import { OPERATOR_OWNER, type Store } from '../store/store.ts';
import { findTeamProxy } from '../team-client/team-proxy.ts';

async function fetchTeamOriginal(settings: Settings, handle: string): Promise<string | undefined> {
  const teamProxy = await findTeamProxy({ ...settings.env, CAVEMAN_HOME: settings.home });
  return teamProxy && (await import('../team-client/team-proxy-api.ts')).fetchTeamOriginal(teamProxy, settings, handle);
}

/**
 * Reads the local store first, because hooks and `shrink` write to it even when the user is logged in to a team. A
 * local error is rethrown only if the team proxy has no original either.
 */
async function readLocalOrTeamOriginal(store: Store, settings: Settings, handle: string): Promise<string | undefined> {
  const localRead = readOriginal(store, OPERATOR_OWNER, handle);
  return (await localRead.catch(() => undefined)) ?? (await fetchTeamOriginal(settings, handle)) ?? localRead;
}

/** Returns the original for the handle in `handleText`, which may include surrounding text that the model copied. */
export async function findOriginal(store: Store, settings: Settings, handleText: string): Promise<string> {
  const handle = HANDLE_PATTERN.exec(handleText.toLowerCase())?.[0];
  const original = handle && (await readLocalOrTeamOriginal(store, settings, handle));
  if (original === undefined) throw createUnknownHandleError(handleText);
  return original;
}
