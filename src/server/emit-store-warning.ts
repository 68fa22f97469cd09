import { describeStoreFailure } from '../store/describe-failure.ts';
import type { Services } from './route.ts';

/** Emits a `store` warning that states the cause of `error` and its remediation. */
export function emitStoreWarning({ events, settings }: Pick<Services, 'events' | 'settings'>, error: unknown): void {
  events.emit('warning', 'store', describeStoreFailure(error, settings.home));
}
