// Installs the package outside the checkout, as users do, and runs an end-to-end scenario with each installation.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import packageJson from '../../../package.json' with { type: 'json' };
import { createAnthropicRequest, createNoisyLog, createToolExchange, findHandle } from '../../support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { createCleanEnv } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';

const ROOT = join(import.meta.dirname, '../../..');
const runCommand = async (command, args, options) =>
  (await promisify(execFile)(command, args, { maxBuffer: 2 ** 26, ...options })).stdout;

// Variables from the enclosing `npm run` would affect the installs.
const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cache))|INIT_CWD|NODE_TEST)/.test(name)),
);
const runNpm = (args, cwd) =>
  runCommand('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env: npmEnv });

const CLIENT_SCRIPT = `
const body = require('node:fs').readFileSync(process.argv[1]);
fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', headers: { 'x-api-key': 'made-up' }, body })
  .then((reply) => reply.text());`;

async function runEndToEndScenario(binDirectory) {
  await using provider = await startMockAnthropic();
  const cwd = createTempDirectory();
  const env = createCleanEnv(cwd, { ANTHROPIC_BASE_URL: provider.url, CAVEMAN_LISTEN: '127.0.0.1:0' });
  const runInstalledBin = (name, ...args) => runCommand(join(binDirectory, name), args, { cwd, env });
  // The second result is large enough to need the worker.
  const originals = [createNoisyLog(1), createNoisyLog(2, 6000)];
  const [[call, result], [otherCall, otherResult]] = originals.map((log) => createToolExchange(log));
  call.content.push(...otherCall.content);
  result.content.push(...otherResult.content);
  writeFileSync(join(cwd, 'request.json'), JSON.stringify(createAnthropicRequest([call, result])));

  await runInstalledBin('caveman', 'run', '--', process.execPath, '-e', CLIENT_SCRIPT, 'request.json');
  const sent = [...getAnthropicToolResults(provider.requests.at(-1).json).values()];
  for (const [index, original] of originals.entries()) {
    assert.ok(sent[index].length < original.length / 4);
    assert.equal(await runInstalledBin('cave', 'retrieve', findHandle(sent[index])), original);
  }

  writeFileSync(join(cwd, 'total.ts'), `function total() {\n${'  sum += next(items);\n'.repeat(200)}}\n`);
  assert.ok(findHandle(await runInstalledBin('caveman', 'compress', '--type', 'code', 'total.ts')));
  await runInstalledBin('cavemem', 'save', 'Deploys go through the staging ledger.');
  assert.match(await runInstalledBin('cavemem', 'search', 'ledger'), /staging ledger/);
  assert.equal((await runInstalledBin('caveman-proxy', '--version')).trim(), packageJson.version);
}

/** Checks that each dependency is installed, loadable, listed by `npm ls` and not also inlined. */
async function verifyDependencies(packageDirectory, listArguments, cwd) {
  const names = Object.keys(packageJson.dependencies);
  const installedPaths = (await runNpm(['ls', '--all', '--parseable', ...listArguments], cwd)).split('\n');
  const { components } = JSON.parse(readFileSync(join(packageDirectory, 'dist/inlined.cdx.json'), 'utf8'));
  for (const name of names) {
    assert.ok(
      installedPaths.some((path) => path.endsWith(join('node_modules', name))),
      name,
    );
    assert.ok(!components.some((component) => component.name === name), name);
  }
  assert.match(components.find(({ name }) => name === 'yaml').purl, /^pkg:npm\/yaml@\d+\.\d+\.\d+$/);
  const program = `for (const name of ${JSON.stringify(names)}) await import(name);
    await import('./dist/after-tool-postgres.cjs');`;
  await runCommand(process.execPath, ['--input-type=module', '-e', program], { cwd: packageDirectory });
}

describe('installing', () => {
  const sources = {};
  before(async () => {
    const directory = createTempDirectory();
    const [{ filename }] = JSON.parse(
      await runNpm(['pack', '--ignore-scripts', '--json', '--pack-destination', directory], ROOT),
    );
    sources.tarball = [join(directory, filename), '--ignore-scripts'];
    const commit = (await runCommand('git', ['rev-parse', 'HEAD'], { cwd: ROOT })).trim();
    await runCommand('git', ['init', '--bare', '--initial-branch=main', '--quiet', 'caveman.git'], { cwd: directory });
    await runCommand('git', ['config', 'receive.shallowUpdate', 'true'], { cwd: join(directory, 'caveman.git') });
    await runCommand('git', ['push', '--quiet', join(directory, 'caveman.git'), `${commit}:refs/heads/main`], {
      cwd: ROOT,
    });
    sources['git URL'] = [`git+${pathToFileURL(join(directory, 'caveman.git'))}`];
  });

  for (const source of ['tarball', 'git URL']) {
    test(`globally, from a ${source}, under a path with a space`, async () => {
      const prefix = createTempDirectory('caveman test-');
      await runNpm(['install', '--global', '--prefix', prefix, ...sources[source]], prefix);
      await runEndToEndScenario(join(prefix, 'bin'));
      await verifyDependencies(join(prefix, 'lib/node_modules/caveman-ts'), ['--global', '--prefix', prefix], prefix);
    });

    test(`as a dependency, from a ${source}`, async () => {
      const project = createTempDirectory();
      writeFileSync(join(project, 'package.json'), '{"type":"module"}');
      await runNpm(['install', ...sources[source]], project);
      await runEndToEndScenario(join(project, 'node_modules/.bin'));

      const program = `import 'caveman-ts/middleware';
        import { compress, detect } from 'caveman-ts';
        const log = ${JSON.stringify(createNoisyLog())};
        console.log(detect(log), compress(log).text.length < log.length / 4);`;
      writeFileSync(join(project, 'use.js'), program);
      assert.equal(await runCommand(process.execPath, ['use.js'], { cwd: project }), 'log true\n');
      await verifyDependencies(join(project, 'node_modules/caveman-ts'), [], project);

      copyFileSync(join(import.meta.dirname, 'public-errors.fixture.js'), join(project, 'errors.js'));
      await runCommand(process.execPath, ['--enable-source-maps', 'errors.js'], {
        cwd: project,
        env: createCleanEnv(project),
      });
    });
  }
});
