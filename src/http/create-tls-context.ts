import { readFileSync, statSync } from 'node:fs';
import type { SecureContext } from 'node:tls';
import type { ClientCertificate } from '../config/settings.ts';
import { getErrorCode, getErrorMessage, UserError } from '../util/user-error.ts';

/** Changes when the certificate is rotated. */
export const getCertificateRevision = (clientCertificate: ClientCertificate | undefined): number | undefined =>
  clientCertificate && statSync(clientCertificate.certFile, { throwIfNoEntry: false })?.mtimeMs;

/** Creates a context that presents `clientCertificate`, and trusts only `ca` if that is given. */
export function createTlsContext(clientCertificate: ClientCertificate | undefined, ca?: string[]): SecureContext {
  const { createSecureContext } = process.getBuiltinModule('node:tls');
  if (!clientCertificate) return createSecureContext({ ca });
  const { certFile, keyFile, passphrase } = clientCertificate;
  try {
    return createSecureContext({ ca, cert: readFileSync(certFile), key: readFileSync(keyFile), passphrase });
  } catch (error) {
    throw new UserError(
      `Failed to load the client certificate ${certFile} with the key ${keyFile} (${getErrorCode(error) ?? getErrorMessage(error)}). Check both files and the passphrase.`,
    );
  }
}
