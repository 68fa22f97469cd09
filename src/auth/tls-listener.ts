// TLS for the listener. Certificate, key and CA files are reloaded on change, without a restart.

import { constants, createPrivateKey, X509Certificate } from 'node:crypto';
import type { IncomingMessage, Server } from 'node:http';
import { createServer } from 'node:https';
import { createSecureContext, type SecureContextOptions, type TLSSocket } from 'node:tls';
import type { Settings } from '../config/settings.ts';
import { splitPemCertificates } from '../http/split-pem-certificates.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { getCertificatePrincipalName, getTrustedCertificate } from './client-certificate.ts';
import { watchFiles } from './watch-files.ts';

export interface TlsListener extends Disposable {
  server: Server;
  /** Returns the principal name in the client certificate of `request`, if the certificate is currently trusted. */
  getClientPrincipalName(request: IncomingMessage): string | undefined;
}

function parseCaCertificates(pem: string, path: string): X509Certificate[] {
  const { blocks, hasIncompleteBlock } = splitPemCertificates(pem);
  const message = `${path} must contain one or more complete PEM certificates.`;
  if (blocks.length === 0 || hasIncompleteBlock) throw new UserError(message);
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    throw new UserError(message);
  }
}

export async function createTlsListener(
  settings: Settings,
  onFailure: (message: string) => void,
): Promise<TlsListener> {
  const { tlsCertFile, tlsKeyFile, tlsClientCaFile } = settings;
  if (!tlsCertFile || !tlsKeyFile) {
    throw new UserError(
      'TLS requires both CAVEMAN_TLS_CERT_FILE and CAVEMAN_TLS_KEY_FILE. Set both, or unset all CAVEMAN_TLS_*_FILE variables.',
    );
  }
  // Health probes and token clients present no certificate, so the routes reject requests instead of the handshake.
  const server = createServer({ requestCert: Boolean(tlsClientCaFile), rejectUnauthorized: false });

  function applyTlsFiles([cert, key, ca]: string[]): X509Certificate[] {
    const caCertificates = tlsClientCaFile ? parseCaCertificates(ca ?? '', tlsClientCaFile) : [];
    // Disable session tickets: a resumed session lacks the client's intermediate certificates.
    const clientAuthOptions = tlsClientCaFile && { ca, secureOptions: constants.SSL_OP_NO_TICKET };
    const options: SecureContextOptions = { cert, key, ...clientAuthOptions };
    try {
      if (!new X509Certificate(cert ?? '').checkPrivateKey(createPrivateKey(key ?? '')))
        throw new Error('the key does not match the certificate');
      createSecureContext(options);
    } catch (error) {
      throw new UserError(
        `${tlsCertFile} and ${tlsKeyFile} must be a certificate and its key, in PEM (${getErrorMessage(error)}).`,
      );
    }
    server.setSecureContext(options);
    return caCertificates;
  }

  const caCertificates = await watchFiles(
    [tlsCertFile, tlsKeyFile, tlsClientCaFile ?? []].flat(),
    applyTlsFiles,
    onFailure,
  );
  const getRequestCertificate = ({ socket }: IncomingMessage) =>
    getTrustedCertificate(socket as TLSSocket, caCertificates.current);

  if (tlsClientCaFile) {
    server.on('request', (request, response) => {
      // Close the connection: the client can present a renewed certificate only in a new handshake.
      if (!getRequestCertificate(request) && hasPeerCertificate(request.socket as TLSSocket))
        response.setHeader('connection', 'close');
    });
  }

  return {
    server,
    getClientPrincipalName(request) {
      const certificate = getRequestCertificate(request);
      return certificate && getCertificatePrincipalName(certificate, settings.tlsClientCnFallback);
    },
    [Symbol.dispose]: caCertificates[Symbol.dispose],
  };
}

const hasPeerCertificate = (socket: TLSSocket) => Boolean(socket.getPeerCertificate()?.raw);
