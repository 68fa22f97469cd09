import { loadSettings, type Settings } from '../../config/settings.ts';
import { describeStoreFailure } from '../../store/describe-failure.ts';
import { openStore } from '../../store/open-store.ts';
import type { Store } from '../../store/store.ts';
import { UserError } from '../../util/user-error.ts';

/**
 * Calls `callback` with an open store, and converts a database error into a `UserError` with the cause and the
 * remediation.
 */
export async function withStore<Result>(
  callback: (store: Store, settings: Settings) => Promise<Result>,
): Promise<Result> {
  const settings = await loadSettings();
  await using store = await openStore(settings);
  try {
    return await callback(store, settings);
  } catch (error) {
    throw error instanceof Error && 'errcode' in error
      ? new UserError(describeStoreFailure(error, settings.home))
      : error;
  }
}
