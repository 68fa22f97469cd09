// Runs with --enable-source-maps in a project that has installed the package. Exits non-zero if an assertion fails.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import * as engine from 'caveman-ts';
import { createMiddlewareRuntime, MiddlewareError } from 'caveman-ts/middleware';
import { withCavemanOpenAI } from 'caveman-ts/openai';

const scope = { namespace: 'test', session_id: 'errors' };
const embeddedRuntime = createMiddlewareRuntime({ home: 'embedded-home' });
writeFileSync('regular-file', '');
const unopenableRuntime = createMiddlewareRuntime({ home: 'regular-file/home' });
const unreachableRuntime = createMiddlewareRuntime({
  endpoint: 'http://127.0.0.1:8787',
  fetch: () => Promise.reject(new TypeError('fetch failed')),
});

// Each row has the call, the expected code, and the expected class of `cause` if there is an underlying error.
const ENGINE_CASES = [
  ...[
    engine.compress,
    engine.detect,
    engine.estimateTokens,
    engine.outlineCode,
    engine.shrinkToolCatalog,
    engine.toonDecode,
    engine.toonEncode,
  ].map((publicFunction) => [() => publicFunction(undefined), 'invalid_argument']),
  [() => engine.compress('x', { type: 'cobol' }), 'unknown_type'],
  [() => engine.outlineCode('x', { language: 'cobol' }), 'unsupported_language'],
  [() => engine.shrinkToolCatalog('1'), 'invalid_tool_catalog'],
  [() => engine.toonEncode('{"a":'), 'invalid_json', SyntaxError],
  [() => engine.toonDecode('a[3]: 1,2'), 'invalid_toon', Error],
];
const MIDDLEWARE_CASES = [
  [() => createMiddlewareRuntime({ mode: 'fast' }), 'invalid_option'],
  [() => createMiddlewareRuntime({ endpoint: 'not a URL' }), 'invalid_endpoint'],
  [() => withCavemanOpenAI({ chat: {} }, {}), 'invalid_option'],
  [() => embeddedRuntime.deleteSession({}), 'invalid_scope'],
  [() => embeddedRuntime.retrieve(scope, { handle: `cmw_${'0'.repeat(48)}` }), 'not_found', MiddlewareError],
  [() => unopenableRuntime.ready(), 'runtime_unavailable', Error],
  [() => unreachableRuntime.ready(), 'runtime_unavailable', TypeError],
  [() => embeddedRuntime.close().then(() => embeddedRuntime.ready()), 'closed'],
];

for (const [errorClass, cases] of [
  [engine.EngineError, ENGINE_CASES],
  [MiddlewareError, MIDDLEWARE_CASES],
]) {
  for (const [call, code, causeClass] of cases) {
    await assert.rejects(
      async () => call(),
      (error) => {
        assert.ok(error instanceof errorClass, error);
        assert.equal(error.code, code);
        assert.ok(causeClass ? error.cause instanceof causeClass : error.cause === undefined, `cause of ${call}`);
        assert.match(error.stack, /caveman-ts\/src\/(engine|middleware)\/.*\.ts:\d+/);
        return true;
      },
    );
  }
}
