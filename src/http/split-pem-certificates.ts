const CERTIFICATE_BLOCK = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Returns the complete certificate blocks in `pem`, and whether it also contains an incomplete one. */
export function splitPemCertificates(pem: string): { blocks: string[]; hasIncompleteBlock: boolean } {
  return {
    blocks: pem.match(CERTIFICATE_BLOCK) ?? [],
    hasIncompleteBlock: pem.replace(CERTIFICATE_BLOCK, '').includes('-----BEGIN CERTIFICATE-----'),
  };
}
