// A wrap works wherever the plain agent does: behind a company's certificates, and under its managed settings.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createCertificate, createServerCertificate } from '../../support/certificates.ts';
import { findHandle } from '../../support/conversation.ts';
import { startListener, writeFiles } from '../../support/real-agents.ts';
import { getBinPath } from '../../support/run-bin.ts';
import { serveOverTls } from '../../support/start-server.ts';
import { assertCompressed, createProjectWorkspace, runScript } from './end-to-end-scenario.ts';

const SHELL_STEPS = [{ shell: 'node serve.js' }];
const WRAP_COMMAND = [process.execPath, getBinPath('caveman'), 'claude'];

/** Returns the command prefix that adds `files` to /etc in a private mount namespace. */
function overlayEtc({ tmp }, files) {
  writeFiles(join(tmp, 'etc'), files);
  const script = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"';
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, join(tmp, 'etc')];
}

async function assertWorksPlainAndWrapped(workspace, agent, prefix = []) {
  await runScript(workspace, agent, [...prefix, 'claude'], []);
  await runScript(workspace, agent, [...prefix, ...WRAP_COMMAND], SHELL_STEPS);
}

test("trusts a certificate authority in the system's store", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  const authority = createCertificate('company');
  await using gateway = await serveOverTls(agent.mock.server, createServerCertificate(authority));
  const prefix = overlayEtc(workspace, {
    'ssl/certs/ca-certificates.crt': authority.cert,
    'ssl/certs/company.pem': authority.cert,
  });
  Object.assign(agent.env, { ANTHROPIC_BASE_URL: gateway.url, SSL_CERT_DIR: '/etc/ssl/certs' });
  await assertWorksPlainAndWrapped(workspace, agent, prefix);
  assertCompressed(agent.results[0]);
});

test('presents CLAUDE_CODE_CLIENT_CERT, even while a listener without it is running', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  const authority = createCertificate('company');
  const tlsOptions = { ...createServerCertificate(authority), ca: authority.cert, requestCert: true };
  await using gateway = await serveOverTls(agent.mock.server, tlsOptions);
  await using listener = await startListener(workspace);
  const client = createCertificate('developer', { issuer: authority, usage: 'clientAuth' });
  const keyFile = join(workspace.tmp, 'key.pem');
  execFileSync('openssl', ['pkcs8', '-topk8', '-in', client.keyFile, '-out', keyFile, '-passout', 'pass:made-up']);
  const env = {
    NODE_EXTRA_CA_CERTS: authority.certFile,
    CLAUDE_CODE_CLIENT_CERT: client.certFile,
    CLAUDE_CODE_CLIENT_KEY: keyFile,
    CLAUDE_CODE_CLIENT_KEY_PASSPHRASE: 'made-up',
  };
  writeFiles(workspace.home, { '.claude/settings.json': { env } });
  Object.assign(agent.env, { ANTHROPIC_BASE_URL: gateway.url, CAVEMAN_LISTEN: listener.host });
  await assertWorksPlainAndWrapped(workspace, agent);
  assertCompressed(agent.results[0]);

  writeFiles(workspace.home, {
    '.claude/settings.json': { env: { ...env, CLAUDE_CODE_CLIENT_KEY_PASSPHRASE: 'wrong' } },
  });
  const { status, stderr } = await workspace.run([...WRAP_COMMAND, '-p', 'Go'], agent.env);
  assert.equal(status, 1);
  assert.match(stderr, /Failed to load the client certificate .* Check both files and the passphrase/);
});

test("does not reuse a listener that lacks the agent's certificate authority", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  const authority = createCertificate('company');
  await using gateway = await serveOverTls(agent.mock.server, createServerCertificate(authority));
  await using listener = await startListener(workspace, agent.offlineEnv);
  Object.assign(agent.env, {
    ANTHROPIC_BASE_URL: gateway.url,
    NODE_EXTRA_CA_CERTS: authority.certFile,
    CAVEMAN_LISTEN: listener.host,
  });
  await runScript(workspace, agent, WRAP_COMMAND, SHELL_STEPS);
  assertCompressed(agent.results[0]);
});

for (const [file, content] of [
  ['managed-mcp.json', { mcpServers: {} }],
  ['managed-settings.d/10-flags.json', { disableSideloadFlags: true }],
]) {
  test(`omits nothing when ${file} forbids the retrieve tool`, async () => {
    const workspace = createProjectWorkspace();
    await using agent = await drivers.claude(workspace);
    await assertWorksPlainAndWrapped(workspace, agent, overlayEtc(workspace, { [`claude-code/${file}`]: content }));
    assert.equal(findHandle(agent.results[0]), undefined);
  });
}

test("compresses when managed-mcp.json provides caveman's server", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  const caveman = {
    command: process.execPath,
    args: [getBinPath('caveman'), 'mcp', '--only-retrieve'],
    alwaysLoad: true,
  };
  const prefix = overlayEtc(workspace, { 'claude-code/managed-mcp.json': { mcpServers: { caveman } } });
  await runScript(workspace, agent, [...prefix, ...WRAP_COMMAND], SHELL_STEPS);
  assertCompressed(agent.results[0]);
});

test('refuses at launch when managed settings pin the destination', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  for (const settings of [{ allowedProviders: ['anthropic'] }, { env: { ANTHROPIC_BASE_URL: agent.mock.url } }]) {
    const prefix = overlayEtc(workspace, { 'claude-code/managed-settings.json': settings });
    const { status, stderr } = await workspace.run([...prefix, ...WRAP_COMMAND, '-p', 'Go'], agent.env);
    assert.equal(status, 1);
    assert.match(stderr, /managed settings set (?:allowedProviders|ANTHROPIC_BASE_URL), so Claude Code cannot use/);
  }
  assert.deepEqual(agent.mock.requests, []);
});
