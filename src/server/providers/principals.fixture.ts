import { createTempFile, createTokenMap, SHARED_TOKEN, sendHttpRequest } from '../../../test/support/team.ts';

/** `first` and `second` may use the provider routes, and `search` may not. `firstGrant` extends the entry of `first`. */
export const createTeamEnv = (firstGrant = {}) => ({
  CAVEMAN_AUTH_TOKEN: SHARED_TOKEN,
  ANTHROPIC_API_KEY: 'sk-ant-the-servers',
  CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(
    createTokenMap({
      first: { providers: true, ...firstGrant },
      second: { providers: true },
      search: { namespaces: ['*'] },
    }),
  ),
});

export const getTokenHeaders = (name) => ({
  'x-cave-api-key': name === 'single_operator' ? SHARED_TOKEN : `token-of-${name}`,
});

/** Returns a call whose result gets a marker. */
export function createLogCall() {
  const service = crypto.randomUUID();
  const formatLine = (_, index) =>
    `2027-01-08T10:${String(index % 60).padStart(2, '0')}:00Z INFO ${service} handled request ${crypto.randomUUID()} in ${index % 50} ms`;
  return {
    name: 'Bash',
    input: { command: `./run ${service}` },
    output: Array.from({ length: 600 }, formatLine).join('\n'),
  };
}

export const findHandles = (request) => [...new Set(JSON.stringify(request.messages).match(/ccr_[0-9a-z]+/g))];

/** Resolves to the original as the principal `name` gets it, or to the HTTP status. */
export async function fetchOriginal(proxy, name, handle) {
  const url = `${proxy.url}/caveman/v1/originals/${handle}`;
  const { status, json } = await sendHttpRequest(url, { headers: getTokenHeaders(name) });
  return json.text ?? status;
}
