// Extracts the provider credentials that a client sent and identifies their vendor by format.
import { getHeaderCredential, PROVIDER_KEY_HEADERS } from '../../auth/tokens.ts';
import { HttpError } from '../../http/http-error.ts';
import type { RequestContext } from '../route.ts';

const QUERY_KEY_PATTERN = /[?&](?:key|access_token)=([^&]+)/;

/** Each vendor's key format and hostnames. */
const VENDORS: [vendor: string, key: RegExp, hosts?: RegExp][] = [
  ['anthropic', /^sk-ant-/, /(?:^|\.)anthropic\.com$/],
  ['openai', /^sk-(?:proj|svcacct|admin)-|^sk-\w+T3BlbkFJ/, /(?:^|\.)(?:openai|chatgpt)\.com$/],
  ['google', /^(?:AIza|ya29\.)/, /\.googleapis\.com$/],
  ['bedrock', /^(?:AWS4-|ABSK|bedrock-api-key-)/, /\.(?:amazonaws\.com|api\.aws)$/],
  ['azure', /^\w{52}JQQJ9/, /\.azure\.com$/],
  ['another provider', /^(?:sk-or-|gsk_|xai-|pplx-|hf_|fw_|csk-|nvapi-|gh[opu]_|github_pat_)/],
];

export function getClientKeys(context: RequestContext): string[] {
  const queryKey = QUERY_KEY_PATTERN.exec(context.query)?.[1] ?? '';
  return [...PROVIDER_KEY_HEADERS.map((header) => getHeaderCredential(context.request, header)), queryKey].filter(
    Boolean,
  );
}

/** The signature is not verified: the issuer only determines where the token may be sent. */
function getJwtIssuer(jwt: string): string {
  try {
    return String(JSON.parse(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString()).iss);
  } catch {
    return '';
  }
}

export function getKeyVendor(key: string): string | undefined {
  if (!key.startsWith('eyJ')) return VENDORS.find(([, keyPattern]) => keyPattern.test(key))?.[0];
  const issuer = getJwtIssuer(key);
  if (/^https:\/\/(?:sts\.windows\.net|login\.microsoftonline\.\w+)\//.test(issuer)) return 'azure';
  return issuer.startsWith('https://auth.openai.com') ? 'openai' : undefined;
}

/**
 * Keeps a key that is recognizably one vendor's from reaching another vendor's host; a gateway may receive any key. The
 * key is removed if the request has another that may match, since an SDK can add an unrelated key from the environment.
 * Otherwise the request is rejected.
 */
export function removeMismatchedKeys(context: RequestContext, { hostname }: URL): void {
  const [hostVendor] = VENDORS.find(([, , hosts]) => hosts?.test(hostname)) ?? [];
  if (!hostVendor) return;
  const isMismatched = (key: string) => (getKeyVendor(key) ?? hostVendor) !== hostVendor;
  if (!getClientKeys(context).every(isMismatched)) {
    for (const header of PROVIDER_KEY_HEADERS)
      if (isMismatched(getHeaderCredential(context.request, header))) delete context.request.headers[header];
  }
  const mismatchedKey = getClientKeys(context).find(isMismatched);
  if (!mismatchedKey) return;
  throw new HttpError(
    400,
    'foreign_key',
    `The request contains a key for ${getKeyVendor(mismatchedKey)}, so it was not sent to ${hostname}. Remove that key, or add its provider's prefix to the base URL, such as /anthropic or /compat/NAME.`,
  );
}
