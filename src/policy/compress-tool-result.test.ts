import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addLineNumbers, createNoisyLog, findHandle } from '../../test/support/conversation.ts';
import { generateLines, getWord } from '../engine/samples.fixture.ts';
import { classifyCall } from './classify-call.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from './compress-conversation.fixture.ts';
import { compressToolResult } from './compress-tool-result.ts';

const compressCall = (name, input, text) => compressToolResult({ text, classification: classifyCall({ name, input }) });
const compressCommand = (command, text) => compressCall('Bash', { command }, text);

const INSTALL_NOISE = generateLines(300, (n) => `Requirement already satisfied: lib${n} in /app/.venv/lib (1.${n}.0)`);
const TEST_NOISE = generateLines(500, (n) => `tests/test_${getWord(n)}.py::test_case_${n} PASSED`);
const SETTINGS = generateLines(40, (n) => `  ${getWord(n)}_${n}:    ${n}  `);
const RULES = generateLines(300, (n) => `allow from 10.0.${n >> 4}.${n % 16} to ${getWord(n)}`);

test('noise beside a printed file is compressed, and the file is kept exactly', () => {
  const cases = [
    ['pip install . && cat settings.py', `${INSTALL_NOISE}\n${SETTINGS}`],
    ['cat settings.yaml; pytest -v', `${SETTINGS}\n${TEST_NOISE}\n500 passed`],
    ['pip install .; cat settings; pytest -v', `${INSTALL_NOISE}\n${SETTINGS}\n${TEST_NOISE}`],
  ];
  for (const [command, output] of cases) {
    const { text } = compressCommand(command, output);
    assert.ok(text.includes(SETTINGS), command);
    assert.ok(text.length < output.length / 3, command);
  }
});

test('a short file is kept beside long output that is not recognised as noise', () => {
  const output = `${generateLines(900, (n) => `-> ${getWord(n)} and ${getWord(n + 5)} are ready`)}`;
  assert.ok(compressCommand('./start && cat rules', `${output}\n${SETTINGS}`).text.endsWith(SETTINGS));
});

test('a repetitive file is not taken for noise', () => {
  assert.equal(compressCommand('make && cat rules.conf', RULES).text, RULES);
  const shellCall = { command: ['bash', '-lc', 'cat fixture.py'] };
  assert.equal(compressCall('shell', shellCall, INSTALL_NOISE).text, INSTALL_NOISE);
  assert.equal(compressCommand('cd app && cat fixture.py', INSTALL_NOISE).text, INSTALL_NOISE);
});

test('a data file is verbatim if the call names a range', () => {
  const rows = generateLines(2000, (n) => `${n + 1}\t2025-01-01,${n % 50}.5,${getWord(n)}`);
  for (const range of [{ offset: 1 }, { limit: 2000 }, { view_range: [1, 2000] }, { start_line: 1 }, { tail: 2000 }])
    assert.equal(compressCall('Read', { file_path: 'rain.csv', ...range }, rows).text, rows);
  assert.equal(compressCall('Read', { file_path: 'rain.csv', offset: null }, rows).lossy, true);
});

test('saved output is treated as the output of the call that saved it', async () => {
  const path = '/home/dev/.claude/projects/-shop/5d1c/tool-results/b842cda9x.txt';
  const preview = `<persisted-output>\nOutput too large (39KB). Full output saved to: ${path}\n\nPreview (first 2KB):\n${createNoisyLog(0, 20)}\n</persisted-output>`;
  async function readSavedOutput(command) {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(preview, { input: { command } });
    await harness.compressHistory(history);
    return (await harness.compressHistory([...history, ...createReadTurn(addLineNumbers(createNoisyLog(1)), path)]))
      .lastText;
  }
  const compressed = await readSavedOutput('./import.sh');
  assert.ok(findHandle(compressed) && compressed.includes('connection refused by ledger'));
  assert.equal((await readSavedOutput('cat AGENTS.md')).split('\n').length, 600);
});
