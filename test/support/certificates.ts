// Generates test certificates with openssl.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTempDirectory } from './temp-directory.ts';

/** Creates a certificate, self-signed if `issuer` is omitted. The returned `cert` holds the chain without the root. */
export function createCertificate(commonName, { issuer, names, isCa = !issuer, usage } = {}) {
  const directory = createTempDirectory();
  const [certFile, keyFile] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
  const extensions = [
    `basicConstraints=critical,CA:${isCa}`,
    names && `subjectAltName=${names}`,
    usage && `extendedKeyUsage=${usage}`,
  ].filter(Boolean);
  const args = [
    ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc', '-days', '2'],
    ...['-subj', `/CN=${commonName}`, '-out', certFile, '-keyout', keyFile],
    ...(issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : []),
    ...extensions.flatMap((extension) => ['-addext', extension]),
  ];
  execFileSync('openssl', args, { stdio: 'pipe' });
  const cert = readFileSync(certFile, 'utf8') + (issuer?.isIntermediate ? issuer.cert : '');
  return { cert, key: readFileSync(keyFile, 'utf8'), certFile, keyFile, isIntermediate: Boolean(issuer && isCa) };
}

export const createServerCertificate = (issuer, name = 'server') =>
  createCertificate(name, { issuer, names: 'IP:127.0.0.1' });
