// The two requests to CAVEMAN_TELEMETRY_URL: send an event, and delete the events of an install ID.
import { loadSettings } from '../config/settings.ts';
import { readLogin } from '../team-client/saved-login.ts';
import { getFailureCause, sendRequest } from '../team-client/send-request.ts';
import { packageRoot } from '../util/package-paths.ts';
import { UserError } from '../util/user-error.ts';
import { VERSION } from '../util/version.ts';
import { type EventFields, INSTALL_ID_PATTERN, pickValidFields } from './event.ts';
import { readUsageDelta } from './usage-delta.ts';

const DELETE_TIMEOUT_MS = 20_000;

export function detectInstallMethod(packageDirectory: string): string {
  const pathSegments = packageDirectory.split(/[/\\]/);
  if (pathSegments.includes('_npx')) return 'npx';
  if (pathSegments.includes('.bun')) return 'bun';
  if (pathSegments.includes('.pnpm') || pathSegments.includes('pnpm')) return 'pnpm';
  return pathSegments.includes('node_modules') ? 'npm' : 'source';
}

export async function sendEvent(fields: EventFields, timeoutMs: number): Promise<void> {
  const settings = await loadSettings();
  const { env, home } = settings;
  const usageDelta = fields.event === 'mcp_tool' ? {} : await readUsageDelta(settings, String(fields.install_id));
  const { timeZone, locale } = Intl.DateTimeFormat().resolvedOptions();
  const event = pickValidFields({
    ...fields,
    ...usageDelta,
    cli_version: VERSION,
    os: process.platform,
    arch: process.arch,
    node_major: Number.parseInt(process.versions.node, 10),
    account_state: env.CAVE_GATEWAY_URL || readLogin(home) ? 'signed_in' : 'signed_out',
    install_method: detectInstallMethod(packageRoot),
    timezone: timeZone,
    locale,
  });
  const url = new URL(env.CAVEMAN_TELEMETRY_URL ?? '');
  const headers = { 'content-type': 'application/json' };
  await sendRequest(settings, { url, method: 'POST', headers, body: Buffer.from(JSON.stringify(event)) }, timeoutMs);
}

export async function deleteSentEvents(rawInstallId: string): Promise<{ deleted: number }> {
  const settings = await loadSettings();
  const installId = rawInstallId.trim().toLowerCase();
  const url = URL.parse(settings.env.CAVEMAN_TELEMETRY_URL ?? '');
  if (!INSTALL_ID_PATTERN.test(installId))
    throw new UserError(
      'Invalid install ID. Pass the ID printed by `caveman telemetry status` or `caveman telemetry off`.',
    );
  if (!url) throw new UserError('Set CAVEMAN_TELEMETRY_URL to the receiver that has the events.');
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${installId}`;
  const response = await sendRequest(settings, { url, method: 'DELETE', headers: {} }, DELETE_TIMEOUT_MS).catch(
    getFailureCause,
  );
  if (typeof response !== 'string' && typeof response.body.deleted === 'number')
    return { deleted: response.body.deleted };
  const cause = typeof response === 'string' ? response : `HTTP ${response.status}`;
  throw new UserError(`Failed to delete events at ${url.origin} (${cause}). Check CAVEMAN_TELEMETRY_URL and retry.`);
}
