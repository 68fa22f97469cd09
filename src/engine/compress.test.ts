import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { compress, detect, TRANSFORMS } from './index.ts';
import { generateLines, MARKER, PATHOLOGICAL_INPUTS, SAMPLES, SOURCE_CODE } from './samples.fixture.ts';

const countO200kTokens = (text) => countTokens(text, { disallowedSpecial: new Set() });
const LOG = SAMPLES.log.generate(400);

describe('each format', () => {
  for (const [name, { generate, task, expectedSubstrings, format = name }] of Object.entries(SAMPLES)) {
    // A work list is compressed lossily only when it is very long.
    const text = generate(['listing', 'search', 'paths', 'tree'].includes(name) ? 1600 : 800);
    const options = { marker: MARKER, query: { task } };

    test(`${name}: is detected, compressed to under half, and keeps the expected substrings`, () => {
      const result = compress(text, options);
      assert.equal(detect(text), format);
      assert.equal(result.lossy, true);
      assert.ok(result.text.startsWith(`${MARKER}\n`));
      assert.ok(countO200kTokens(result.text) < countO200kTokens(text) / 2);
      for (const substring of expectedSubstrings) assert.ok(result.text.includes(substring), substring);
    });

    test(`${name}: keeps the expected substrings with CRLF and a BOM`, () => {
      const result = compress(`\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`, options);
      assert.equal(result.format, format);
      for (const substring of expectedSubstrings) assert.ok(result.text.includes(substring), substring);
    });

    test(`${name}: has no omission marker and no handle when lossy is false`, () => {
      const result = compress(text, { ...options, lossy: false });
      assert.equal(result.lossy, false);
      assert.doesNotMatch(result.text, /\[… \d|ccr_/);
      for (const substring of expectedSubstrings) assert.ok(result.text.includes(substring), substring);
    });

    test(`${name}: passes through when the format is disabled`, () => {
      assert.equal(compress(text, { ...options, disabled: [format, 'ansi'] }).text, text);
    });
  }
});

describe('options', () => {
  test('an unknown type throws an error that lists the valid types', () => {
    assert.throws(() => compress('x', { type: 'cobol' }), { name: 'EngineError', message: /"cobol".*json.*log/ });
  });

  test('text that does not match the given type passes through', () => {
    assert.equal(compress(LOG, { type: 'json' }).text, LOG);
  });

  test('a disabled transform is never reported', () => {
    for (const { generate } of Object.values(SAMPLES)) {
      const text = generate(400);
      for (const lossy of [true, false]) {
        for (const name of compress(text, { lossy }).transforms) {
          assert.ok(TRANSFORMS.includes(name));
          assert.ok(!compress(text, { lossy, disabled: [name] }).transforms.includes(name), name);
        }
      }
    }
  });

  test('the marker counts against the saving', () => {
    assert.equal(compress(LOG, { marker: 'a long marker '.repeat(4000) }).lossy, false);
  });

  test('the query never appears in the output', () => {
    assert.doesNotMatch(compress(LOG, { query: { task: 'xyzzy', lastWords: 'xyzzy', call: 'xyzzy' } }).text, /xyzzy/);
  });

  test('short and empty texts pass through', () => {
    for (const text of ['', '\n', 'ok', '{ "a": 1 }', SAMPLES.log.generate(3)]) assert.equal(compress(text).text, text);
  });
});

describe('content that must stay verbatim', () => {
  test('source code', () => {
    const text = generateLines(300, () => SOURCE_CODE);
    assert.deepEqual([compress(text).text, detect(text)], [text, 'code']);
  });

  test('source code in the middle of a log, in lossy and lossless mode', () => {
    for (const lossy of [true, false]) {
      const { text } = compress(`${LOG}\n${SOURCE_CODE}\n${LOG}`, { lossy });
      assert.ok(text.includes(SOURCE_CODE) && text.length < LOG.length * 2);
    }
  });

  test('source code in a JSON string', () => {
    const files = Array.from({ length: 40 }, (_, n) => ({
      path: `f${n}.js`,
      content: generateLines(5, () => SOURCE_CODE.replace('total', `total${n}`)),
    }));
    const { text } = compress(JSON.stringify(files));
    for (const n of files.keys()) assert.ok(text.includes(`function total${n}(items)`));
  });

  test('a numbered listing, unless it is a data file', () => {
    const listing = LOG.split('\n')
      .map((line, index) => `${index + 71}\t${line}`)
      .join('\n');
    assert.equal(compress(listing).text, listing);
    const { text, format } = compress(listing, { dataFile: true });
    assert.equal(format, 'log');
    assert.match(text, /L1 is line 71 of the file/);
  });

  test('Markdown, YAML, XML and printed JSON under 16 KB', () => {
    const json = SAMPLES.json.generate(50);
    const pom = `<?xml version="1.0"?>\n<project>\n${generateLines(250, (n) => `  <dependency><id>lib${n}</id></dependency>`)}\n</project>`;
    for (const text of [SAMPLES.markdown.generate(170), SAMPLES.config.generate(330), pom, json]) {
      assert.ok(text.length > 10_000 && text.length < 16_384);
      assert.equal(compress(text, { query: { call: 'cat package.json' } }).text, text);
    }
  });

  test('a skill of any size', () => {
    const skill = `---\nname: deploy\ndescription: How we deploy.\n---\n\n${SAMPLES.markdown.generate(800)}`;
    assert.equal(compress(skill).text, skill);
  });
});

describe('agent envelopes', () => {
  const ENVELOPES = {
    'Claude Code': ['Exit code 1\n', '\n\n<system-reminder>\nThe task list is empty.\n</system-reminder>'],
    Codex: [
      'Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code 2\nOriginal token count: 9\nOutput:\n',
      '\n',
    ],
    'Codex scripts': ['Script completed\nWall time 0.1 seconds\nOutput:\n', ''],
    'Gemini CLI': ['<untrusted_context>\nOutput: ', '\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>'],
    'Gemini CLI, cut': [
      'Output too large. For full output see: out.txt\n<untrusted_context>\nOutput: ',
      '\n</untrusted_context>',
    ],
    'OpenCode, cut': ['...output truncated...\n\nFull output saved to: out.txt\n\n', ''],
    'mini-swe-agent': ['<returncode>1</returncode>\n<output>\n', '\n</output>'],
  };
  for (const [agent, [head, tail]] of Object.entries(ENVELOPES)) {
    test(`${agent}: the envelope is preserved around the compressed body`, () => {
      const { text, format, lossy } = compress(head + SAMPLES.json.generate(300) + tail);
      assert.deepEqual([format, lossy, text.startsWith(head), text.endsWith(tail)], ['json', true, true, true]);
    });
  }

  test('a preview of persisted output passes through', () => {
    const preview = `<persisted-output>\nPreview (first 2KB):\n${SAMPLES.log.generate(60)}\n...\n</persisted-output>`;
    assert.equal(compress(preview).text, preview);
  });

  test('a log escaped in JSON compresses like a plain log, and the output is valid JSON', () => {
    const { text } = compress(JSON.stringify({ chunk_id: '1a', exit_code: 2, output: LOG }));
    const { exit_code, output } = JSON.parse(text);
    assert.equal(exit_code, 2);
    assert.match(output, /disk quota\n\tat shop/);
    assert.ok(countO200kTokens(text) < countO200kTokens(compress(LOG).text) * 1.2);
  });

  test('a log escaped in JSON that the agent truncated inside an escape sequence', () => {
    const json = JSON.stringify({ exit_code: 2, output: LOG }).replace('\\n', '\\…900 tokens truncated…');
    const { text } = compress(`Warning: truncated output (original token count: 9)\n${json}`);
    assert.ok(text.includes('"exit_code":2') && text.includes('disk quota') && text.length < json.length / 5);
  });

  test('JSON in a Python repr', () => {
    const repr = `content=[TextContent(type='text', text='${SAMPLES.json.generate(300).replaceAll('\n', '\\n')}')] isError=False`;
    const { text } = compress(repr, { query: { task: SAMPLES.json.task } });
    assert.ok(text.includes('98765.5') && text.endsWith("')] isError=False") && text.length < repr.length / 5);
  });
});

describe('omission markers', () => {
  test('account for every line by its original line number', () => {
    for (const name of ['log', 'diagnostics', 'table', 'listing', 'config', 'tree', 'accessibility', 'text']) {
      const original = `Exit code 1\n${SAMPLES[name].generate(800)}`.split('\n');
      const { text } = compress(original.join('\n'), {
        disabled: ['timestamps', 'prefixes', 'padding', 'duplicates', 'group'],
      });
      let index = 0;
      for (const line of text
        .split('\n')
        .filter((line) => !/^\[(?:caveman:|over |omitted lines by|\d+×\])/.test(line))) {
        const omissionMatch = /^\[… (\d+) lines?, .*?L(\d+)/.exec(line);
        if (omissionMatch) assert.equal(Number(omissionMatch[2]), index + 1, name);
        else assert.equal(line, original[index], name);
        index += Number(omissionMatch?.[1] ?? 1);
      }
      assert.equal(index, original.length, name);
    }
  });

  test('report the number of omitted errors', () => {
    const { text } = compress(generateLines(2000, (n) => `10:00:00 ERROR request ${n} refused`));
    assert.match(text, /\[… (\d+) lines, \1 with errors/);
  });

  test('never count a skipped test as passed', () => {
    const testOutput = generateLines(
      600,
      (n, isMiddle) => `tests/a.py::test_${n} ${isMiddle ? 'SKIPPED (no network)' : 'PASSED'}`,
    );
    assert.match(compress(testOutput).text, /test_300 SKIPPED/);
  });
});

describe('pathological input', () => {
  for (const [name, generate] of Object.entries(PATHOLOGICAL_INPUTS)) {
    test(name, () => {
      const result = compress(generate(name.startsWith('nested a') ? 200_000 : 30_000), {
        query: { task: 'largest order' },
      });
      assert.ok(result.text.isWellFormed() && result.tokensAfter <= result.tokensBefore);
    });
  }

  test('an unterminated control string does not remove the following lines', () => {
    const text = `\x1b]8;;open\n${generateLines(30, (n) => `\x1b[1mline ${n}\x1b[0m`)}\x07`;
    assert.ok(compress(text).text.includes(generateLines(30, (n) => `line ${n}`)));
  });
});
