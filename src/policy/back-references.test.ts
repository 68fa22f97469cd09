// "Truthfulness" for back-references: each is true of the originals, and its name fits one call.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createNoisyLog, createSourceFile, findHandle } from '../../test/support/conversation.ts';
import { formatChanges } from '../engine/dedup/format-changes.ts';
import { createToolTurn, openPolicyHarness } from './compress-conversation.fixture.ts';

/** Sends one call in each request, with a short call after it, and returns what the model sees of the last. */
async function sendCalls(...calls) {
  await using harness = await openPolicyHarness();
  const history = [];
  let lastText;
  for (const [name, input, text] of calls) {
    history.push(...createToolTurn(text, { name, input }));
    ({ lastText } = await harness.compressHistory(history));
    history.push(...createToolTurn('ok'));
  }
  return lastText;
}

const [FILE, OTHER_FILE] = [createSourceFile('price'), createSourceFile('stock')];
const getSourceName = (text) => /same as .*?\d of (.*)\]/.exec(text)?.[1];
const LONG_OPTIONS = '--namespace shop-backend-services --output wide --show-labels --request-timeout 30s';

const NAMING_CASES = [
  ['its directory', 'Read', (name) => ({ file_path: `/app/${name}/index.ts` }), 'Read /app/admin/index.ts'],
  ['its range', 'Read', (name) => ({ file_path: 'a.ts', offset: name.length }), 'Read a.ts offset=5'],
  [
    'its working directory',
    'exec_command',
    (name) => ({ cmd: 'cat a.ts', workdir: name }),
    'exec_command cat a.ts workdir=admin',
  ],
  [
    'the directory that it changed to',
    'Bash',
    (name) => ({ command: `cd ${name} && cat a.ts` }),
    'Bash cd admin && cat a.ts',
  ],
  [
    'its command, without the shell',
    'shell',
    (name) => ({ command: ['bash', '-lc', `cat ${name}.ts`] }),
    'shell cat admin.ts',
  ],
  [
    'the command inside its script',
    'exec',
    (name) => `const r = await tools.exec_command({cmd:"cat ${name}.ts",max_output_tokens:9000}); text(r.output)`,
    'exec cat admin.ts',
  ],
  [
    'an argument in the middle of a long command',
    'Bash',
    (name) => ({ command: `kubectl ${LONG_OPTIONS} --context ${name} ${LONG_OPTIONS}` }),
    `Bash kubectl ${LONG_OPTIONS} --context admin ${LONG_OPTIONS}`,
  ],
];

for (const [difference, tool, createInput, expectedName] of NAMING_CASES) {
  test(`a source is named by ${difference}`, async () => {
    const text = await sendCalls(
      [tool, createInput('admin'), FILE],
      [tool, createInput('web'), OTHER_FILE],
      [tool, createInput('mobile'), FILE],
    );
    assert.equal(getSourceName(text), `earlier ${expectedName}`);
  });
}

test('identical calls are told apart by their order', async () => {
  const createRead = (text) => ['Read', { file_path: 'a.ts' }, text];
  const text = await sendCalls(createRead(FILE), createRead(OTHER_FILE), createRead(OTHER_FILE));
  assert.equal(getSourceName(text), '2nd Read a.ts');
});

test('a reference to an argument names the argument', async () => {
  const text = await sendCalls(['Write', { file_path: 'a.ts', content: FILE }, FILE]);
  assert.match(text, /178 lines same as content lines 2-179 of this call\]/);
});

const LOG = createNoisyLog();
const createLogCall = (text, command = './status') => ['Bash', { command }, text];
const LOG_LINES = LOG.split('\n');
const CHANGED_LINE = LOG_LINES[150].replace(/\d(?=\D*$)/, (digit) => (Number(digit) + 1) % 10);
const CHANGED_LOG = LOG_LINES.with(150, CHANGED_LINE).join('\n');

test('a rerun with a lossy replacement shows a change in a line that would be omitted', async () => {
  const text = await sendCalls(createLogCall(LOG), createLogCall(CHANGED_LOG));
  assert.ok(findHandle(text));
  assert.match(text, /the full output has only these changes from that of earlier Bash \.\/status\]\n@@ L149\n/);
  assert.ok(text.includes(`\n-${LOG_LINES[150]}\n+${CHANGED_LINE}`));
});

test('a rerun with the same original says so, and keeps its own envelope', async () => {
  const text = await sendCalls(createLogCall(LOG), createLogCall(`Exit code 1\n${LOG}`));
  assert.deepEqual(text.split('\n').slice(1), [
    'Exit code 1',
    '[caveman: the full output is identical to that of earlier Bash ./status]',
  ]);
});

test('two calls whose lossy replacements are equal but whose originals differ are not called the same', async () => {
  const text = await sendCalls(createLogCall(LOG), createLogCall(CHANGED_LOG, './status --again'));
  assert.match(text, /\[… \d+ lines/);
  assert.doesNotMatch(text, /identical/);
});

test('applying the changes to the old text gives the new text', async () => {
  const linesArbitrary = fc.array(fc.constantFrom('a', 'b', 'c', '', '-a', '@@ L1'), { minLength: 1, maxLength: 15 });
  const property = fc.property(linesArbitrary, linesArbitrary, (oldLines, newLines) => {
    const lines = [...oldLines];
    let index;
    for (const change of formatChanges(oldLines.join('\n'), newLines.join('\n'), 1)) {
      if (change[0] === '@') index = Number(change.slice(4)) - 1;
      else if (change[0] === '+') lines.splice(index++, 0, change.slice(1));
      else assert.equal(change[0] === '-' ? lines.splice(index, 1)[0] : lines[index++], change.slice(1));
    }
    assert.deepEqual(lines, newLines);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
