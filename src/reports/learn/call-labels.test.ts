import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getCommandName } from './call-labels.ts';

test('a command name contains the program and subcommand, and never user data', () => {
  for (const [input, expected] of [
    [{ command: 'git diff HEAD~1' }, 'git diff'],
    [{ command: 'cd "/my repo" && TOKEN="a secret" timeout 60 ./node_modules/.bin/vitest run' }, 'vitest'],
    [{ command: 'echo hunter' }, 'echo'],
    [{ command: '# look\n(sudo docker logs shop)' }, 'docker logs'],
    [{ command: ['bash', '-lc', 'rg secret'] }, 'rg'],
    [{ cmd: 'npm test' }, 'npm test'],
    ['text(await tools.exec_command({"cmd":"cargo test --all"}))', 'cargo test'],
    [{ command: '"$SECRET" --go' }, 'other'],
    [{ pattern: 'refund' }, undefined],
  ]) {
    assert.equal(getCommandName({ input }), expected);
  }
});
