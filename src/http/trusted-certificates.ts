// The certificate authorities that outbound connections trust: Node's, the system's, and those that the user names.
import type { Settings } from '../config/settings.ts';
import { readTextFile } from '../util/read-text-file.ts';
import { UserError } from '../util/user-error.ts';
import { splitPemCertificates } from './split-pem-certificates.ts';

/** The variables in which agents and SDKs take a PEM file of certificate authorities. */
export const CA_FILE_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'CODEX_CA_CERTIFICATE', 'SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE'];

const readCertificates = (path: string | undefined) => splitPemCertificates((path && readTextFile(path)) || '').blocks;

/** Returns the certificates in `caBundle` and in the files that `variables` name. Only `caBundle` must contain one. */
export function readConfiguredCertificates({ caBundle, env }: Settings, variables = CA_FILE_VARIABLES): string[] {
  const bundleCertificates = readCertificates(caBundle);
  if (caBundle && bundleCertificates.length === 0)
    throw new UserError(
      `${caBundle} is missing or contains no certificate. Set CAVEMAN_CA_BUNDLE or ca_bundle to a PEM file.`,
    );
  return [...bundleCertificates, ...variables.flatMap((name) => readCertificates(env[name]))];
}

/** Returns Node's and the system's certificate authorities, followed by `additionalCertificates`. */
export function listTrustedCertificates(additionalCertificates: string[]): string[] {
  const tls = process.getBuiltinModule('node:tls');
  const certificates = [...tls.getCACertificates(), ...tls.getCACertificates('system'), ...additionalCertificates];
  return [...new Set(certificates.map((certificate) => certificate.trim()))];
}
