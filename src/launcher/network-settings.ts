// The proxy sends a wrapped program's requests, so it connects as that program would: through the same HTTP proxy, with
// the same certificate authorities and the same identity.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Invocation, Launcher } from '../agents/launcher.ts';
import type { Environment } from '../config/resolve-settings.ts';
import type { Settings } from '../config/settings.ts';
import { createTlsContext } from '../http/create-tls-context.ts';
import { NETWORK_VARIABLE, pickVariables } from '../http/network-variables.ts';
import {
  CA_FILE_VARIABLES,
  listTrustedCertificates,
  readConfiguredCertificates,
} from '../http/trusted-certificates.ts';
import type { TeamProxy } from '../team-client/team-proxy.ts';

/** Returns `settings` with the network configuration that the program reads from its own settings. */
export function applyProgramNetwork(settings: Settings, launcher: Launcher, invocation: Invocation): Settings {
  const programEnv = launcher.readConfiguredEnv?.(invocation) ?? {};
  const awsEnv = pickVariables(programEnv, /^AWS_/);
  // The AWS credential chain reads only `process.env`.
  Object.assign(process.env, awsEnv);
  const identity = launcher.readIdentity?.(invocation);
  // An unusable certificate fails the launch instead of the first request.
  if (identity?.clientCertificate) createTlsContext(identity.clientCertificate);
  const env = { ...settings.env, ...pickVariables(programEnv, NETWORK_VARIABLE), ...awsEnv };
  return { ...settings, ...identity, env };
}

/** Returns the variables that make a program trust `teamProxy` wherever caveman does. */
export function createTeamTrustEnv(
  teamProxy: TeamProxy,
  settings: Settings,
  createTempDirectory: () => string,
): Environment {
  if (!teamProxy.url.startsWith('https:')) return {};
  const certificates = [...(teamProxy.certificates ?? []), ...readConfiguredCertificates(settings)];
  if (certificates.length === 0) return { NODE_USE_SYSTEM_CA: '1' };
  // Some of these variables replace the default authorities, so the file contains those too.
  const bundlePath = join(createTempDirectory(), 'ca-bundle.pem');
  writeFileSync(bundlePath, `${listTrustedCertificates(certificates).join('\n')}\n`);
  return Object.fromEntries(CA_FILE_VARIABLES.map((name) => [name, bundlePath]));
}
