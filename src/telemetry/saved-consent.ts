// The user's consent, stored under "telemetry" in ~/.caveman-cloud/config.json. The file's other keys are preserved.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isRecord, type JsonObject } from '../util/is-record.ts';
import { writePrivateFile } from '../util/private-file.ts';
import { readTextFile } from '../util/read-text-file.ts';
import { UserError } from '../util/user-error.ts';
import { INSTALL_ID_PATTERN } from './event.ts';

export interface SavedConsent {
  enabled: boolean;
  installId?: string;
  /** The version of the disclosure that the user was shown. */
  disclosure?: number;
}

const getConfigPath = () => join(homedir(), '.caveman-cloud', 'config.json');

/** Returns undefined if the file exists but is not a readable JSON object. */
function readConfig(): JsonObject | undefined {
  try {
    const config: unknown = JSON.parse(readTextFile(getConfigPath())?.trim() || '{}');
    return isRecord(config) ? config : undefined;
  } catch {
    return undefined;
  }
}

/** Any saved value other than true is an opt-out. So is a corrupt file, because it may have contained one. */
export function readSavedConsent(): SavedConsent | undefined {
  const config = readConfig();
  if (config && config.telemetry == null) return undefined;
  const saved = isRecord(config?.telemetry) ? config.telemetry : { enabled: config?.telemetry };
  if (saved.enabled !== true) return { enabled: false };
  const installId = INSTALL_ID_PATTERN.test(String(saved.installId)) ? String(saved.installId) : undefined;
  return { enabled: true, installId, disclosure: Number(saved.disclosure) || 0 };
}

export function saveConsent(consent: SavedConsent): void {
  const config = readConfig();
  if (!config)
    throw new UserError(`${getConfigPath()} is not a JSON object, so telemetry stays off. Fix or remove it.`);
  writePrivateFile(getConfigPath(), `${JSON.stringify({ ...config, telemetry: consent }, null, 2)}\n`);
}
