// Decides whether events may be sent. The rules are listed in order of precedence.
import type { Environment } from '../config/resolve-settings.ts';
import type { SavedConsent } from './saved-consent.ts';

/** Increment it when events gain a new category of field, so that users see the disclosure again. */
export const DISCLOSURE_VERSION = 1;

export interface ConsentState {
  enabled: boolean;
  reason: 'DO_NOT_TRACK' | 'CAVEMAN_TELEMETRY' | 'CI' | 'saved_choice' | 'not_disclosed' | 'default';
}

export const isCi = ({ CI = '' }: Environment): boolean => !/^(?:|0|false)$/i.test(CI.trim());

export const isDisclosed = (saved: SavedConsent | undefined): boolean =>
  Boolean(saved?.installId) && (saved?.disclosure ?? 0) >= DISCLOSURE_VERSION;

export function resolveConsent(
  env: Environment,
  saved: SavedConsent | undefined,
  isInteractive: boolean,
): ConsentState {
  const [doNotTrack, envOverride] = [env.DO_NOT_TRACK?.trim(), env.CAVEMAN_TELEMETRY?.trim()];
  if (doNotTrack && doNotTrack !== '0') return { enabled: false, reason: 'DO_NOT_TRACK' };
  if (envOverride) return { enabled: /^(?:1|true|on)$/i.test(envOverride), reason: 'CAVEMAN_TELEMETRY' };
  if (isCi(env)) return { enabled: false, reason: 'CI' };
  if (saved?.enabled === false) return { enabled: false, reason: 'saved_choice' };
  if (!isInteractive && !isDisclosed(saved)) return { enabled: false, reason: 'not_disclosed' };
  return { enabled: true, reason: saved ? 'saved_choice' : 'default' };
}
