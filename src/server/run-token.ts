// A wrapped run carries its settings, encrypted, in its base URL. They therefore survive a listener restart, never
// apply to another run, and can be created only by a process that can read CAVEMAN_HOME.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Mode } from '../config/proxy-settings.ts';

const [NONCE_BYTES, TAG_BYTES] = [12, 16];

export const RUN_PREFIX = /^\/run\/([\w-]+)(?=[/?]|$)/;

export interface Run {
  id: string;
  agent: string;
  /** Defaults to the proxy's mode. */
  mode?: Mode;
  /** The working directory, by which reports name the session's project. */
  directory?: string;
  /** Base URLs by provider name. Each is exempt from the SSRF guard for this run, by exact host and port. */
  upstreams: Record<string, string>;
  /** Codex's `chatgpt_base_url`, at which the region of a ChatGPT workspace is discovered. */
  chatgptAccountUrl?: string;
  /**
   * Set in the URLs that `caveman enable` stores in agents' settings, which makes this interface a stored format.
   * `overridesShell` is true if the upstream came from those settings, and so takes precedence over a variable.
   */
  alwaysOn?: { overridesShell: boolean };
}

/** Encrypts `run` with `key` and returns the path to append to the listener's URL. */
export function createRunPath(run: Run, key: Buffer): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const ciphertext = Buffer.concat([cipher.update(JSON.stringify(run)), cipher.final()]);
  return `/run/${Buffer.concat([nonce, cipher.getAuthTag(), ciphertext]).toString('base64url')}`;
}

export function decryptRunToken(token: string, key: Buffer): Run | undefined {
  const bytes = Buffer.from(token, 'base64url');
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return JSON.parse(
      Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString(),
    );
  } catch {
    return undefined;
  }
}
