// Maps a client certificate to a principal name. The TLS handshake verifies the certificate once; this module checks on
// every request that it is still trusted and has not expired.
import { X509Certificate } from 'node:crypto';
import type { TLSSocket } from 'node:tls';

/** Node JSON-quotes a subject alternative name that contains a comma or a quote. */
const ALT_NAME_PATTERN = /(?:^|, )([^:,]+):("(?:[^"\\]|\\.)*"|[^,]*)/g;

interface ChainVerification {
  caCertificates: X509Certificate[];
  /** Undefined if the chain does not lead to one of `caCertificates`. */
  certificate?: X509Certificate;
  expiresAtMs: number;
}

const verificationCache = new WeakMap<TLSSocket, ChainVerification>();

const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate) =>
  certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);

function verifyChain(socket: TLSSocket, caCertificates: X509Certificate[]): ChainVerification {
  const chain: X509Certificate[] = [];
  const visited = new Set<unknown>();
  for (
    let peerCertificate = socket.getPeerCertificate(true);
    peerCertificate?.raw && !visited.has(peerCertificate);
    peerCertificate = peerCertificate.issuerCertificate
  ) {
    visited.add(peerCertificate);
    const [certificate, childCertificate] = [new X509Certificate(peerCertificate.raw), chain.at(-1)];
    // Node builds the chain by issuer name only, so verify each signature.
    if (childCertificate && !isSignedBy(childCertificate, certificate)) break;
    chain.push(certificate);
    const caCertificate = caCertificates.find((candidate) => isSignedBy(certificate, candidate));
    if (!caCertificate) continue;
    const expiresAtMs = Math.min(...[...chain, caCertificate].map(({ validToDate }) => validToDate.getTime()));
    return { caCertificates, certificate: chain[0], expiresAtMs };
  }
  return { caCertificates, expiresAtMs: 0 };
}

/** Returns the client certificate of `socket` if it chains to one of `caCertificates` and has not expired. */
export function getTrustedCertificate(
  socket: TLSSocket,
  caCertificates: X509Certificate[],
): X509Certificate | undefined {
  if (!socket.authorized) return undefined;
  let verification = verificationCache.get(socket);
  if (verification?.caCertificates !== caCertificates) verification = verifyChain(socket, caCertificates);
  verificationCache.set(socket, verification);
  return Date.now() < verification.expiresAtMs ? verification.certificate : undefined;
}

/** Uses the first URI SAN, else the first DNS SAN, else (if `cnFallback` is true) the subject's single CN. */
export function getCertificatePrincipalName(certificate: X509Certificate, cnFallback: boolean): string | undefined {
  const altNames = [...(certificate.subjectAltName ?? '').matchAll(ALT_NAME_PATTERN)];
  const findAltName = (kind: string): string | undefined => {
    const name = altNames.find((match) => match[1] === kind)?.[2];
    return name?.startsWith('"') ? JSON.parse(name) : name;
  };
  const [uri, dns] = [findAltName('URI'), findAltName('DNS')];
  if (uri) return `mtls:uri:${uri}`;
  if (dns) return `mtls:dns:${dns.toLowerCase()}`;
  const commonName = cnFallback && certificate.toLegacyObject().subject?.CN;
  return typeof commonName === 'string' ? `mtls:cn:${commonName}` : undefined;
}
