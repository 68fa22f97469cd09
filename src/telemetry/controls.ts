// Operations that change the saved consent: the first interactive command, and `caveman telemetry on` and `off`.
import { randomUUID } from 'node:crypto';
import { type ConsentState, DISCLOSURE_VERSION, isCi, isDisclosed, resolveConsent } from './resolve-consent.ts';
import { readSavedConsent, type SavedConsent, saveConsent } from './saved-consent.ts';

const { env } = process;

export interface TelemetryStatus extends ConsentState {
  /** If null, nothing is sent regardless of consent. */
  destination: string | null;
  install_id?: string;
  discarded_anonymous_id?: string;
}

const REASON_DESCRIPTIONS: Record<ConsentState['reason'], string> = {
  DO_NOT_TRACK: 'DO_NOT_TRACK is set',
  CAVEMAN_TELEMETRY: 'CAVEMAN_TELEMETRY is set',
  CI: 'CI is set',
  saved_choice: 'that is the saved choice',
  not_disclosed: 'no interactive command has disclosed it yet',
  default: 'that is the default',
};

/** Returns only the origin, which excludes any credentials in the URL. */
const getDestination = () => URL.parse(env.CAVEMAN_TELEMETRY_URL ?? '')?.origin ?? null;

const formatDiscardedIdNotice = (installId: string) =>
  `discarded_anonymous_id: ${installId} (shown once; \`caveman telemetry delete ID\` deletes what was sent under it)`;

function discloseAndSaveConsent(saved: SavedConsent | undefined): SavedConsent {
  const consent = { enabled: true, installId: saved?.installId ?? randomUUID(), disclosure: DISCLOSURE_VERSION };
  saveConsent(consent);
  console.error(
    `caveman: usage events go to ${getDestination() ?? 'CAVEMAN_TELEMETRY_URL, once you set it'}: command, agent and tool names, timings, token counts, system, locale, a random install ID and your IP address; never prompts, code or paths. Turn this off with \`caveman telemetry off\`.`,
  );
  return consent;
}

/**
 * Returns the install ID for events, or undefined if no event may be sent. Consent is saved only if `hasTerminal` is
 * true.
 */
export function ensureConsent(hasTerminal: boolean): string | undefined {
  const isInteractive = hasTerminal && !isCi(env);
  const saved = readSavedConsent();
  const { enabled } = resolveConsent(env, saved, isInteractive);
  if (!enabled && isInteractive && saved?.enabled) {
    // Persist the opt-out, because hooks started by a desktop app do not inherit the shell's environment variables.
    saveConsent({ enabled: false });
    console.error(
      `caveman: the telemetry opt-out is now saved. ${saved.installId ? formatDiscardedIdNotice(saved.installId) : ''}`,
    );
  }
  if (!enabled || !getDestination()) return undefined;
  if (isInteractive && saved?.enabled !== false && !isDisclosed(saved)) return discloseAndSaveConsent(saved).installId;
  return saved?.installId ?? randomUUID();
}

export function getTelemetryStatus(): TelemetryStatus {
  const saved = readSavedConsent();
  const consent = resolveConsent(env, saved, false);
  return { ...consent, destination: getDestination(), install_id: consent.enabled ? saved?.installId : undefined };
}

export function enableTelemetry(): TelemetryStatus {
  discloseAndSaveConsent(readSavedConsent());
  return getTelemetryStatus();
}

export function disableTelemetry(): TelemetryStatus {
  const discardedInstallId = readSavedConsent()?.installId;
  saveConsent({ enabled: false });
  return { ...getTelemetryStatus(), discarded_anonymous_id: discardedInstallId };
}

export const formatTelemetryStatus = (status: TelemetryStatus): string =>
  [
    `Telemetry is ${status.enabled ? 'on' : 'off'}: ${REASON_DESCRIPTIONS[status.reason]}.`,
    status.destination
      ? `Destination: ${status.destination}`
      : 'Nothing is sent: CAVEMAN_TELEMETRY_URL is unset or invalid.',
    status.install_id && `Install ID: ${status.install_id}`,
    status.discarded_anonymous_id && formatDiscardedIdNotice(status.discarded_anonymous_id),
  ]
    .filter(Boolean)
    .join('\n');
