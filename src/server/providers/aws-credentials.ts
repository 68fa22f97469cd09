// Resolves the credentials with which the proxy signs Bedrock requests. They are reloaded whenever the client's change.
import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { LRUCache } from 'lru-cache';
import { getRecordAt, getStringAt } from '../../config/editors/values.ts';
import type { Settings } from '../../config/settings.ts';
import { HttpError } from '../../http/http-error.ts';
import { parseRecord } from '../../util/parse-record.ts';

/** The lifetime of credentials that state no expiration, and the margin before the expiration of the others. */
const REFRESH_INTERVAL_MS = 300_000;
/** The command may wait for a browser login. */
const COMMAND_TIMEOUT_MS = 600_000;
const MAX_CACHED_CLIENT_KEYS = 32;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

/** Errors never quote the command's output, which may contain a secret. */
async function runCredentialCommand(command: string, { env }: Settings): Promise<AwsCredentials> {
  const { stdout } = await promisify(exec)(command, { env, timeout: COMMAND_TIMEOUT_MS, windowsHide: true }).catch(
    () => ({ stdout: '' }),
  );
  // `aws sts` nests the fields in `Credentials`; `aws configure export-credentials` does not.
  const output = parseRecord(stdout);
  const fields = { ...output, ...getRecordAt(output, 'Credentials') };
  const [accessKeyId, secretAccessKey, sessionToken, expiration] = [
    'AccessKeyId',
    'SecretAccessKey',
    'SessionToken',
    'Expiration',
  ].map((name) => getStringAt(fields, name));
  if (!accessKeyId || !secretAccessKey) {
    throw new HttpError(
      401,
      'no_aws_credentials',
      'The awsCredentialExport command failed, or printed no AccessKeyId and SecretAccessKey. Run it in a terminal to see why.',
    );
  }
  return { accessKeyId, secretAccessKey, sessionToken, expiration: expiration ? new Date(expiration) : undefined };
}

const loadFromChain = (): Promise<AwsCredentials> =>
  defaultProvider({ ignoreCache: true })().catch(() => {
    throw new HttpError(
      401,
      'no_aws_credentials',
      'The proxy signs Bedrock requests itself, and found no AWS credentials. Configure AWS_PROFILE, access keys or a role for the proxy (run `aws sso login` first if you use SSO), or send a Bedrock API key.',
    );
  });

function getCacheTtlMs({ expiration }: AwsCredentials): number {
  const remainingMs = Number(expiration) - Date.now();
  if (Number.isNaN(remainingMs)) return REFRESH_INTERVAL_MS;
  return Math.max(1, Math.floor(Math.max(remainingMs - REFRESH_INTERVAL_MS, remainingMs / 2)));
}

const createCredentialCache = (settings: Settings) =>
  new LRUCache<string, AwsCredentials>({
    max: MAX_CACHED_CLIENT_KEYS,
    ttl: REFRESH_INTERVAL_MS,
    async fetchMethod(_clientKeyId, _staleValue, { options }) {
      const command = settings.awsCredentialCommand;
      const credentials = await (command ? runCredentialCommand(command, settings) : loadFromChain());
      options.ttl = getCacheTtlMs(credentials);
      return credentials;
    },
  });

const credentialCaches = new WeakMap<Settings, ReturnType<typeof createCredentialCache>>();

/**
 * Returns the credentials for a request that the client signed with `clientKeyId`, which is empty if it did not sign.
 * Throws if they are known to belong to another identity than the client's.
 */
export async function getAwsCredentials(settings: Settings, clientKeyId: string): Promise<AwsCredentials> {
  const cache = credentialCaches.getOrInsertComputed(settings, createCredentialCache);
  const credentials = await cache.forceFetch(clientKeyId);
  if (!clientKeyId || clientKeyId === credentials.accessKeyId) return credentials;
  // SSO, roles and commands issue a new temporary (ASIA) key on every call, so those key ids cannot be compared.
  const isIssuedPerCall = credentials.expiration !== undefined || settings.awsCredentialCommand !== undefined;
  if (isIssuedPerCall && !clientKeyId.startsWith('AKIA')) return credentials;
  cache.delete(clientKeyId);
  throw new HttpError(
    403,
    'other_aws_identity',
    "The request is signed with another AWS key than the proxy's, and a signature cannot be forwarded. Start the proxy with your AWS credentials, or send a Bedrock API key.",
  );
}
