function findNodeCrypto() {
  try {
    return globalThis.process?.getBuiltinModule?.('node:crypto');
  } catch {
    // Next.js's edge runtime defines `getBuiltinModule` as a function that throws.
    return undefined;
  }
}

/** Undefined outside Node. Preferred to Web Crypto, whose dispatch to another thread costs more than the hash. */
const nodeCrypto = findNodeCrypto();

export async function computeSha256(text: string): Promise<string> {
  if (nodeCrypto?.hash) return nodeCrypto.hash('sha256', text);
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('');
}
