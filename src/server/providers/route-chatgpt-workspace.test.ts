import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { routeChatgptWorkspace } from './route-chatgpt-workspace.ts';

const CODEX_URL = 'https://chatgpt.com/backend-api/codex/responses';

/** The outbound client is a stub, which answers the discovery request with `accountFields`. */
function createRouter(accountFields, statusCode = 200) {
  const [discoveryUrls, authorization] = [[], `Bearer ${crypto.randomUUID()}`];
  const body = JSON.stringify({ accounts: [{ id: 'other' }, { id: 'mine', ...accountFields }] });
  const outbound = {
    async send({ url }) {
      discoveryUrls.push(url.href);
      return Object.assign(Readable.from([body]), { statusCode });
    },
  };
  async function routeRequest(url = CODEX_URL) {
    const request = { url: new URL(url), headers: { authorization, 'chatgpt-account-id': 'mine' } };
    await routeChatgptWorkspace({ outbound }, {}, { name: 'chatgpt', endpoint: {} }, request);
    return [request.url.href, request.headers['x-openai-account-routing-override']];
  }
  return { routeRequest, discoveryUrls };
}

test('applies the regional origin and header, and discovers them once per token', async () => {
  const { routeRequest, discoveryUrls } = createRouter({
    workspace_backend_origin: 'https://us.example',
    account_routing_override: 'us_cr',
  });
  const expected = ['https://us.example/backend-api/codex/responses', 'us_cr'];
  assert.deepEqual([await routeRequest(), await routeRequest()], [expected, expected]);
  assert.deepEqual(discoveryUrls, ['https://chatgpt.com/backend-api/wham/accounts/check']);
});

test("leaves an unconstrained workspace and the user's own gateway unchanged", async () => {
  const { routeRequest, discoveryUrls } = createRouter({
    workspace_backend_origin: 'NO_CONSTRAINT',
    account_routing_override: 'NO_CONSTRAINT',
  });
  assert.deepEqual(await routeRequest('https://gateway.example/responses'), [
    'https://gateway.example/responses',
    undefined,
  ]);
  assert.deepEqual(discoveryUrls, []);
  assert.deepEqual(await routeRequest(), [CODEX_URL, undefined]);
});

test('rejects the request while the region is unknown, and retries the discovery', async () => {
  const { routeRequest, discoveryUrls } = createRouter({}, 401);
  await assert.rejects(routeRequest(), { status: 401 });
  await assert.rejects(routeRequest(), { status: 401 });
  assert.equal(discoveryUrls.length, 2);
  const plainHttp = createRouter({ workspace_backend_origin: 'http://us.example', account_routing_override: 'us' });
  await assert.rejects(plainHttp.routeRequest(), { status: 502 });
});
