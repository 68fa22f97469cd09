import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../../../test/support/real-agents.ts';
import { createLaunchFixture } from '../launcher.fixture.ts';
import claude from './launch.ts';

test("enables tool search unless the user set it, and does not claim to be Anthropic's host", async () => {
  const { launch } = createLaunchFixture();
  assert.deepEqual((await launch(claude)).env, {
    ANTHROPIC_BASE_URL: 'http://proxy/anthropic',
    ENABLE_TOOL_SEARCH: 'true',
  });
  assert.equal((await launch(claude, [], { ENABLE_TOOL_SEARCH: 'false' })).env.ENABLE_TOOL_SEARCH, 'false');
});

test("rejects an untrusted project's credential command and client certificate", async () => {
  for (const settings of [{ awsCredentialExport: 'echo' }, { env: { CLAUDE_CODE_CLIENT_CERT: 'cert.pem' } }]) {
    const { launch } = createLaunchFixture({ 'repo/.claude/settings.json': settings });
    await assert.rejects(launch(claude), /sets (?:awsCredentialExport|CLAUDE_CODE_CLIENT_CERT)\. Run plain `claude`/);
  }
});

test("uses a project's base URL only after its directory is trusted", async () => {
  const { launch, connections, home } = createLaunchFixture({
    '.claude/settings.json': { env: { ANTHROPIC_BASE_URL: 'https://mine' } },
    'repo/.claude/settings.json': { env: { ANTHROPIC_BASE_URL: 'https://theirs' } },
  });
  await assert.rejects(launch(claude), /sets ANTHROPIC_BASE_URL\. Run plain `claude` here once/);
  await launch(claude, ['--setting-sources', 'user'], { ANTHROPIC_BASE_URL: 'https://shell' });
  const projects = { [join(home, 'repo').replaceAll('\\', '/')]: { hasTrustDialogAccepted: true } };
  writeFiles(home, { '.claude.json': { projects } });
  await launch(claude);
  assert.deepEqual(
    connections.map(([, url]) => url),
    ['https://mine', 'https://theirs'],
  );
});

test('reports features that do not work behind a proxy at launch', async () => {
  const { launch } = createLaunchFixture();
  await assert.rejects(launch(claude, ['--bg', 'task']), /would outlive its proxy/);
  assert.match((await launch(claude, ['--remote-control'])).notice, /Remote Control does not work/);
  assert.match((await launch(claude, [], { CLAUDE_CODE_USE_FOUNDRY: '1' })).notice, /bypass the proxy/);
});
