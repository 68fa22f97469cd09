import type { Settings } from '../config/settings.ts';
import { getUrlHost, isLoopbackHost } from '../http/addresses.ts';
import { readConfiguredCertificates } from '../http/trusted-certificates.ts';
import { UserError } from '../util/user-error.ts';
import { saveLogin } from './saved-login.ts';
import { parseTeamProxyUrl, parseToken } from './team-proxy.ts';
import { verifyTeamProxy } from './team-proxy-api.ts';

/** Saves the login only after the proxy has accepted the token. */
export async function logIn(settings: Settings, urlInput: string, readToken: () => Promise<string>, allowHttp = false) {
  const url = parseTeamProxyUrl(urlInput.includes('://') ? urlInput : `https://${urlInput}`, 'The URL');
  if (url.startsWith('http:') && !isLoopbackHost(getUrlHost(new URL(url))) && !allowHttp) {
    throw new UserError(
      `${url} would receive your token, API keys and code unencrypted. Use https://, or add --allow-http.`,
    );
  }
  const tokenInput = await readToken();
  if (!tokenInput.trim()) throw new UserError('No token was given. Enter it at the prompt, or pipe it to stdin.');
  const token = parseToken(tokenInput, 'The token');
  const { principal } = await verifyTeamProxy({ url, token }, settings);
  // The other CA variables usually name a copy of the system's authorities, which would become outdated.
  const certificates = readConfiguredCertificates(settings, ['NODE_EXTRA_CA_CERTS']);
  const savedCertificates = url.startsWith('https:') && certificates.length > 0 ? certificates : undefined;
  return { url, principal, stored_in: await saveLogin(settings.home, url, token, savedCertificates) };
}
