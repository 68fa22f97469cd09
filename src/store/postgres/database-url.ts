import { UserError } from '../../util/user-error.ts';

const VARIABLE_NAME = 'CAVEMAN_MIDDLEWARE_DATABASE_URL';
const SSL_MODES = ['disable', 'require', 'verify-ca', 'verify-full'];
const LOCAL_HOST_PATTERN = /^(?:$|localhost$|127(?:\.\d+){3}$|\[?::1\]?$|\/|%2f)/i;

/**
 * Validates `databaseUrl` and returns the connection string for `pg`. No error quotes the URL, which contains a
 * password.
 */
export function buildConnectionString(databaseUrl: string): string {
  const url = URL.parse(databaseUrl);
  if (!url || !/^postgres(?:ql)?:$/.test(url.protocol)) {
    throw new UserError(
      `${VARIABLE_NAME} must look like postgres://USER:PASSWORD@HOST/DATABASE, with any / ? # in the password percent-encoded.`,
    );
  }
  const host = url.searchParams.get('host') || url.hostname || process.env.PGHOST || '';
  const sslMode = url.searchParams.get('sslmode');
  if (sslMode === null ? !LOCAL_HOST_PATTERN.test(host) : !SSL_MODES.includes(sslMode)) {
    throw new UserError(
      `${VARIABLE_NAME} has a missing or unsupported sslmode. Add sslmode=verify-full, or another of ${SSL_MODES.join(', ')}.`,
    );
  }
  // Gives each `sslmode` the same meaning as in psql.
  url.searchParams.set('uselibpqcompat', 'true');
  return url.href.replace(/\?.*/, (query) => query.replaceAll('+', '%20'));
}
