import assert from 'node:assert/strict';
import { globSync } from 'node:fs';
import { test } from 'node:test';
import { Command } from 'commander';

// A command's module loads only when it is selected, so an invalid option definition breaks only that command.
test('every command module defines valid arguments and options', async () => {
  const registryPaths = globSync('*/*commands.ts', { cwd: import.meta.dirname });
  const registries = await Promise.all(registryPaths.map((path) => import(`./${path.replaceAll('\\', '/')}`)));
  const entries = registries.flatMap(Object.values).flatMap(Object.entries);
  assert.ok(entries.some(([name]) => name === 'sync'));
  for (const [name, { load }] of entries) {
    const command = new Command().enablePositionalOptions().command(name);
    (await load()).default(command);
    assert.match(command.helpInformation(), new RegExp(`^Usage: +${name} `));
  }
});
