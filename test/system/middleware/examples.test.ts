// The examples and the docs' sample, from the packed tarball, with the real frameworks.
import assert from 'node:assert/strict';
import { copyFileSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { createNoisyLog } from '../../support/conversation.ts';
import { startRuntime } from '../../support/middleware-protocol.ts';
import { createCleanEnv } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createPackedProject, ROOT, runCommand } from './packed-project.ts';

const project = await createPackedProject('test/frameworks', 'examples');
const examples = globSync('*.ts', { cwd: project });
const runNodeScript = (file) =>
  runCommand(process.execPath, [file], {
    cwd: project,
    env: createCleanEnv(createTempDirectory(), { MASTRA_TELEMETRY_DISABLED: '1' }),
  });

for (const example of examples) {
  test(`${example} runs with no key and no server`, async () => {
    const expectedLines = [
      'skipped no_candidate',
      'applied eligible',
      'reused reused',
      'Line 150 says: served request 150 in 20 ms',
    ];
    assert.deepEqual((await runNodeScript(example)).trim().split('\n'), expectedLines);
  });
}

test('the sample in the docs runs', async () => {
  const [, sample] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/middleware.md'), 'utf8'));
  writeFileSync(join(project, 'sample.ts'), sample);
  assert.match(await runNodeScript('sample.ts'), /applied eligible.*served request 150/s);
});

test("the examples compile, and the adapters keep their callers' types", async () => {
  copyFileSync(join(ROOT, 'test/frameworks/caller-types.ts'), join(project, 'caller-types.ts'));
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    target: 'esnext',
    types: ['node'],
    skipLibCheck: true,
    allowImportingTsExtensions: true,
  };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  assert.equal(
    await runCommand(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd: project }),
    '',
  );
});

const EDGE_PROGRAM = `
import { createCavemanMiddleware } from 'caveman-ts/ai-sdk';
import { createMiddlewareRuntime } from 'caveman-ts/middleware';
${['anthropic', 'google', 'langchain', 'mastra', 'mcp', 'openai', 'openai-agents', 'strands'].map((name) => `export * as '${name}' from 'caveman-ts/${name}';`).join('\n')}
export async function roundTrip(endpoint, value) {
  const [runtime, scope] = [createMiddlewareRuntime({ endpoint, strict: true }), { namespace: 'edge', session_id: '1' }];
  const call = { toolCallId: '1', toolName: 'logs' };
  const prompt = [
    { role: 'assistant', content: [{ type: 'tool-call', ...call, input: {} }] },
    { role: 'tool', content: [{ type: 'tool-result', ...call, output: { type: 'text', value } }] },
  ];
  const middleware = createCavemanMiddleware({ runtime, scope, handlesRetrieve: true });
  const viewed = await middleware.transformParams({ params: { prompt, tools: [{ name: 'caveman_retrieve' }] } });
  const handle = viewed.prompt[1].content[0].output.value;
  return [await runtime.retrieve(scope, { handle }), (await runtime.retrieveTool(scope).execute({ handle, query: 'ledger' })).text];
}`;

test('with an endpoint, the client bundles for a neutral platform and runs on web APIs alone', async () => {
  const { outputFiles, metafile } = await build({
    stdin: { contents: EDGE_PROGRAM, resolveDir: project },
    bundle: true,
    platform: 'neutral',
    format: 'iife',
    globalName: 'program',
    external: ['ai', '@langchain/*', '@openai/*', '@strands-agents/*'],
    write: false,
    metafile: true,
    logLevel: 'silent',
  });
  assert.deepEqual(
    Object.keys(metafile.inputs).filter((path) => /embedded|chunk-/.test(path)),
    [],
  );
  await using server = await startRuntime();
  const webGlobals = {
    fetch,
    crypto,
    URL,
    TextEncoder,
    AbortController,
    structuredClone,
    setTimeout,
    clearTimeout,
    require: () => ({}),
  };
  const program = runInNewContext(`${outputFiles[0].text}; program`, webGlobals);
  const [original, passages] = await program.roundTrip(server.url, createNoisyLog());
  assert.equal(original, createNoisyLog());
  assert.match(passages, /refused by ledger/);
});
