// A stored checkpoint holds only keys, so these values must be the same in every release.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assignDecisionKeys } from '../decision-keys.ts';
import { createPositionCursor, scanPositions } from './scan-positions.ts';
import { appendEvictionNotice, deriveHandle, formatStub } from './stub.ts';

function computePositionKeys(callId, thinkingTokens) {
  const entries = [
    { kind: 'user', text: 'Fix it.' },
    { kind: 'assistant', text: '', thinkingTokens },
    { kind: 'call', id: callId, name: 'Read', input: { file_path: '/app/a.ts' } },
    { kind: 'result', callId, text: 'line\n'.repeat(50) },
    { kind: 'assistant', text: 'Done.' },
    { kind: 'user', text: 'Go on.' },
  ];
  const keyedResults = assignDecisionKeys({ entries }).filter(({ kind }) => kind === 'result');
  const { answeredPositions, currentPosition } = scanPositions(entries, keyedResults, createPositionCursor());
  return [...answeredPositions, currentPosition].map(({ key }) => key).join(' ');
}

test('position keys are fixed, and do not depend on thinking', () => {
  for (const thinkingTokens of [undefined, 100]) {
    assert.equal(
      computePositionKeys('toolu_01A2b3C4d5E6f7G8h9I0j1K2', thinkingTokens),
      'l4enzyI2gsMLgU2t_D-wBe B_iyqfTe7S3Xj5A7H3u8Hj bdgfxjtMCjEEI1pnXkq93S',
    );
    assert.equal(
      computePositionKeys('call_0', thinkingTokens),
      'l4enzyI2gsMLgU2t_D-wBe fdUPbFZfGuXpJrK6agoqrR UJtb6nEevTucTdNmPi6U_1',
    );
  }
});

test('handles, stubs and notices are fixed', () => {
  assert.equal(deriveHandle('key'), 'ccr_bkb2m5m558ceec');
  for (const [name, input, original, expectedSubject] of [
    ['Read', { file_path: 'C:\\app\\a.ts' }, 'a\nb\n', 'Read a.ts, 2 lines'],
    ['mcp__fs__read', { path: '/app/a]\nb.ts' }, 'a\r\nb', 'read, 2 lines'],
    ['exec', 'text(1)', 'a', 'exec, 1 line'],
    ['exec', 'await tools.exec_command({cmd: "git log"})', 'a', 'exec `git log`, 1 line'],
    ['Bash', { command: 'cd /app && npm test', description: 'Test' }, 'a', 'Bash `npm test`, 1 line'],
    ['shell', { command: ['bash', '-lc', 'ls src'] }, 'a', 'shell `ls src`, 1 line'],
    ['exec_command', { cmd: 'python - <<END\nprint(1)' }, 'a', 'exec_command `python - <<END…`, 1 line'],
    ['Bash', { command: `${'a'.repeat(39)}😀` }, 'a', `Bash \`${'a'.repeat(39)}…\`, 1 line`],
    ['Bash', { command: 'caveman retrieve ccr_bkb2m5m558ceec' }, 'a', 'Bash `caveman retrieve …`, 1 line'],
    ['Bash', { command: '[ -f a ] && cat a' }, 'a', 'Bash, 1 line'],
    ['', {}, 'a\n\n', 'result, 2 lines'],
  ])
    assert.equal(
      formatStub({ name, input }, original, 'h'),
      `[caveman: ${expectedSubject}, removed for age; use caveman_retrieve handle=h]`,
    );
  assert.equal(
    appendEvictionNotice('Note.', 'h'),
    'Note.\n[caveman: that earlier result was removed for age; use caveman_retrieve handle=h]',
  );
});
