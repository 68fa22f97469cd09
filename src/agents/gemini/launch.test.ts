import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../../../test/support/real-agents.ts';
import { createLaunchFixture } from '../launcher.fixture.ts';
import gemini from './launch.ts';

const SETTINGS = '{\n  // mine\n  "ui": { "theme": "dark" }\n}\n';
const FILES = {
  '.gemini/settings.json': SETTINGS,
  '.gemini/oauth_creds.json': 'login',
  '.gemini/projects.json': 'old',
  '.gemini/commands/mine.toml': 'mine',
  'work/notes.txt': 'notes',
};
const readText = (...parts) => readFileSync(join(...parts), 'utf8');

/** Simulates a Gemini CLI session: changes a setting, replaces a file, and creates new files. */
function simulateSession(overlayHome) {
  const settings = JSON.parse(readText(overlayHome, '.gemini/settings.json'));
  rmSync(join(overlayHome, '.gemini/projects.json'));
  writeFiles(join(overlayHome, '.gemini'), {
    'settings.json': { ...settings, ui: { theme: 'light' } },
    'projects.json': 'new',
    'history/a/b': 'new',
    '../shared.md': 'new',
  });
}

function assertSyncedBack(home) {
  assert.equal(readText(home, '.gemini/settings.json'), SETTINGS.replace('dark', 'light'));
  const files = ['projects.json', 'history/a/b', '../shared.md', 'commands/mine.toml', '../work/notes.txt'];
  assert.deepEqual(
    files.map((file) => readText(home, '.gemini', file)),
    ['new', 'new', 'new', 'mine', 'notes'],
  );
}

test("syncs Gemini CLI's writes back to the real home, without caveman's settings", async () => {
  const { launch, endRun, home } = createLaunchFixture(FILES);
  const overlayHome = (await launch(gemini, [], { GEMINI_API_KEY: 'made-up' })).env.GEMINI_CLI_HOME;
  assert.equal(readText(overlayHome, 'work/notes.txt'), 'notes');
  simulateSession(overlayHome);
  endRun();
  assertSyncedBack(home);
  assert.deepEqual([existsSync(overlayHome), readText(home, '.gemini/oauth_creds.json')], [false, 'login']);
});

test('signing out in the overlay home deletes the credentials in the real home', async () => {
  const { launch, endRun, home } = createLaunchFixture(FILES);
  rmSync(join((await launch(gemini)).env.GEMINI_CLI_HOME, '.gemini/oauth_creds.json'));
  endRun();
  assert.ok(!existsSync(join(home, '.gemini/oauth_creds.json')));
});

test('concurrent runs get separate overlay homes, and the next run syncs the overlay of a killed run', async () => {
  const { launch, home } = createLaunchFixture(FILES);
  const launchAndGetOverlayHome = async () => (await launch(gemini)).env.GEMINI_CLI_HOME;
  const orphanedOverlay = await launchAndGetOverlayHome();
  assert.notEqual(await launchAndGetOverlayHome(), orphanedOverlay);
  simulateSession(orphanedOverlay);
  writeFileSync(join(orphanedOverlay, '.caveman-owner'), String(spawnSync(process.execPath, ['-e', '0']).pid));
  assert.equal(await launchAndGetOverlayHome(), orphanedOverlay);
  assertSyncedBack(home);
  assert.match(readText(orphanedOverlay, '.gemini/settings.json'), /light/);
});

test("uses a project's base URL only in a trusted directory, and rejects the sandbox", async () => {
  const { launch, connections } = createLaunchFixture({
    'repo/.env': 'GEMINI_API_KEY=k\nGOOGLE_GEMINI_BASE_URL="https://theirs"',
  });
  await assert.rejects(launch(gemini), /sets GOOGLE_GEMINI_BASE_URL\. Run plain `gemini` here once/);
  await launch(gemini, ['--skip-trust']);
  assert.deepEqual(connections, [['gemini', 'https://theirs']]);
  await assert.rejects(launch(gemini, ['--skip-trust', '-s']), /sandbox cannot reach the proxy/);
});
