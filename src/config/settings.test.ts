import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { getSettingsPath } from './caveman-home.ts';
import { loadSettings } from './settings.ts';

function loadFromYaml(yaml, env = {}) {
  const home = createTempDirectory();
  writeFileSync(getSettingsPath(home), yaml);
  return loadSettings({ CAVEMAN_HOME: home, ...env });
}

test('the environment overrides the file, and the file overrides the default', async () => {
  const settings = await loadFromYaml('mode: record\nlisten: "[::1]:9"\n', {
    CAVEMAN_MODE: 'compress',
    CAVEMAN_LISTEN: '',
  });
  assert.partialDeepStrictEqual(settings, { mode: 'compress', listen: { host: '::1', port: 9 }, ccrMaxBytes: 2 ** 29 });
});

test('accepts a BOM, CRLF, mixed-case keys, empty groups and empty documents', async () => {
  const settings = await loadFromYaml(
    '\ufeff\r\nMODE: Record\r\n\r\nccr:\r\nProviders:\r\n  Anthropic:\r\n    Base_URL: https://a.example/ \r\n',
  );
  assert.partialDeepStrictEqual(settings, { mode: 'record', anthropicBaseUrl: 'https://a.example' });
  assert.equal((await loadFromYaml('---\nmode: record\n---\n')).mode, 'record');
  assert.equal((await loadFromYaml('# nothing yet\n')).mode, 'compress');
});

test('an error names the key, the source and the fix', async () => {
  await assert.rejects(
    loadFromYaml('providers:\n  antropic:\n    base_url: x'),
    /caveman\.yaml\. Did you mean "providers\.anthropic\.base_url"/,
  );
  await assert.rejects(loadFromYaml('listen: everywhere'), /"listen" in .*: expected HOST:PORT/);
  await assert.rejects(
    loadFromYaml('', { CAVEMAN_CCR_MAX_BYTES: '-1' }),
    /CAVEMAN_CCR_MAX_BYTES: expected a non-negative integer/,
  );
  await assert.rejects(loadFromYaml('mode: [\nlisten: 1'), /is not valid YAML: .*\d+:\d+/);
  await assert.rejects(loadFromYaml('deadline_ms: ""'), /expected a non-negative integer/);
  await assert.rejects(loadFromYaml('listen: 1\n---\nmode: record'), /multiple YAML documents/);
  await assert.rejects(loadFromYaml('just words'), /must contain a mapping of setting keys/);
});
