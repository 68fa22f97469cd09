import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as fc from 'fast-check';
import { compress, shrinkToolCatalog, toonDecode, toonEncode } from '../index.ts';
import { createRecord, generateLines, SAMPLES } from '../samples.fixture.ts';
import { parseJson } from './parse-json.ts';

const FUZZ_OPTIONS = { seed: 1, numRuns: 200 };
const PLAIN_JSON_OPTIONS = { lossy: false, disabled: ['toon', 'unescape'] };
const stripNotes = (text) => text.replace(/^\[caveman:.*\n/gm, '');
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const splitPath = (path) => path.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
const nestAtPath = (path, value) => splitPath(path).reduceRight((inner, key) => ({ [key]: inner }), value);
const mergeDeep = (a, b) =>
  isObject(a) && isObject(b)
    ? {
        ...a,
        ...Object.fromEntries(
          Object.entries(b).map(([key, value]) => [key, Object.hasOwn(a, key) ? mergeDeep(a[key], value) : value]),
        ),
      }
    : b;

/** Decodes the record encoding as its note describes. */
function decodeRecords(value) {
  if (Array.isArray(value)) return value.map(decodeRecords);
  if (!isObject(value)) return value;
  const encodedRecords =
    value['@records'] ??
    value['@rows']?.map((row) =>
      row.map((cell, index) => nestAtPath(value['@columns'][index], cell)).reduce(mergeDeep),
    );
  if (!encodedRecords)
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, decodeRecords(member)]));
  return encodedRecords.map((encodedRecord) => {
    const getAtPath = (path, record) => splitPath(path).reduce((inner, key) => inner[key], record);
    const prefixedFields = Object.entries(value['@prefix'] ?? {}).map(([path, prefix]) =>
      nestAtPath(path, prefix + getAtPath(path, encodedRecord)),
    );
    const item = prefixedFields.reduce(mergeDeep, encodedRecord);
    const fillTemplate = (template) => template.replace(/<(.+?)>/, (_, path) => getAtPath(path, item));
    const derived = Object.entries(value['@derived'] ?? {}).map(([path, template]) =>
      nestAtPath(path, fillTemplate(template)),
    );
    return decodeRecords([value['@same'] ?? {}, item, ...derived].reduce(mergeDeep));
  });
}

describe('JSON', () => {
  test('the parser agrees with JSON.parse', () =>
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom(0, 2, '\t'), (value, indent) => {
        const printNode = ({ text, keys, values }) =>
          !values
            ? text
            : keys
              ? `{${keys.map((key, index) => `${key}:${printNode(values[index])}`)}}`
              : `[${values.map(printNode)}]`;
        assert.equal(printNode(parseJson(JSON.stringify(value, null, indent))), JSON.stringify(value));
      }),
      FUZZ_OPTIONS,
    ));

  test('the record encoding round-trips exactly', () => {
    const scalar = fc.constantFrom(null, '', 0, false, 'a "b"', [], {}, [1]);
    const extraFieldsArbitrary = fc.dictionary(
      fc.constantFrom('a', 'b', 'a.b'),
      fc.oneof(scalar, fc.dictionary(fc.constantFrom('b', 'c'), scalar)),
    );
    return fc.assert(
      fc.property(
        fc.array(extraFieldsArbitrary, { minLength: 12, maxLength: 30 }),
        fc.boolean(),
        (extras, hasUniformFields) => {
          const json = JSON.stringify(
            extras.map((extraFields, n) => ({
              ...createRecord(n),
              log: `https://logs.example/shop/runs/${n * n}`,
              ...(hasUniformFields ? extras[0] : extraFields),
            })),
          );
          const { text, transforms } = compress(json, PLAIN_JSON_OPTIONS);
          assert.ok(transforms.includes('records'));
          assert.deepEqual(decodeRecords(JSON.parse(stripNotes(text))), JSON.parse(json));
        },
      ),
      FUZZ_OPTIONS,
    );
  });

  test('number literals are preserved in lossy, lossless and plain JSON output', () => {
    const json = `[\n${generateLines(900, (n) => `  { "id": 90071992547409${String(n).padStart(5, '0')}, "rate": ${n}.0, "big": 1e400 },`).slice(0, -1)}\n]`;
    for (const options of [{}, { lossy: false }, PLAIN_JSON_OPTIONS]) {
      const { text } = compress(json, options);
      assert.ok(text.length < json.length);
      for (const number of ['9007199254740900899', '899.0', '1e400']) assert.ok(text.includes(number), number);
    }
  });

  test('duplicate keys and malformed JSON pass through', () => {
    const json = SAMPLES.json.generate(400);
    for (const text of [
      json.replace('"count"', '"orders": 1,\n  "count"'),
      json.slice(0, -300),
      json.replace(',', ''),
    ]) {
      assert.equal(compress(text).text, text);
    }
  });

  test('an array with omissions is valid JSON, and its omission counts sum to the original length', () => {
    const { orders } = JSON.parse(stripNotes(compress(SAMPLES.json.generate(900)).text));
    const counts = orders['@rows'].map((row) => (typeof row === 'string' ? Number(/\d+/.exec(row)) : 1));
    assert.equal(
      counts.reduce((sum, count) => sum + count),
      900,
    );
    assert.match(orders['@all 900'], /total: 10 to 98765.5/);
  });

  test('a duplicate long value is replaced by a back-reference', () => {
    const body = generateLines(20, (n) => `Point ${n} of the review.`);
    const { text } = compress(JSON.stringify({ pull: { body }, body }), PLAIN_JSON_OPTIONS);
    assert.deepEqual(JSON.parse(text), { pull: { body }, body: '[caveman: same as .pull.body]' });
  });

  test('flat rows are encoded as TOON when that is smaller', () => {
    const rows = Array.from({ length: 40 }, (_, n) => ({
      name: createRecord(n).name,
      id: n,
      price: n + 0.5,
      owner: createRecord(n).owner.login,
    }));
    const { text, transforms } = compress(JSON.stringify(rows), { lossy: false });
    assert.ok(transforms.includes('toon'));
    assert.deepEqual(JSON.parse(toonDecode(stripNotes(text))), rows);
  });
});

describe('TOON', () => {
  test('round-trips', () =>
    fc.assert(
      fc.property(fc.jsonValue(), (value) => {
        const json = JSON.stringify(value);
        assert.deepEqual(JSON.parse(toonDecode(toonEncode(json))), JSON.parse(json));
      }),
      FUZZ_OPTIONS,
    ));

  test('preserves big integers, 1.0 and strings that look like numbers', () => {
    const json =
      '{"rows":[{"id":12345678901234567890,"x":1.0},{"id":-0,"x":1E5}],"a":"1.0","b":"v 1.0 or 2.50","1.0":[1.10]}';
    assert.equal(toonDecode(`\uFEFF${toonEncode(`\uFEFF${json}`).replaceAll('\n', '\r\n')}`), json);
  });

  test('throws an EngineError that gives the cause for invalid input', () => {
    assert.throws(() => toonEncode('{"a":'), { name: 'EngineError', message: /Cannot encode/ });
    assert.throws(() => toonEncode('{"a":1,"a":2}'), { name: 'EngineError', message: /duplicate key/ });
    assert.throws(() => toonDecode('a[3]: 1,2'), { name: 'EngineError', message: /Cannot decode/ });
  });
});

describe('tool catalogs', () => {
  const filler = 'It was added for the spring release. People find it handy for many things.';
  const properties = {
    title: { type: 'string', title: 'Title', description: `The title. ${filler} It must be unique.`, examples: ['A'] },
    state: { type: 'object', enum: [{ title: 'open' }], default: { title: 'open' } },
  };
  const catalog = JSON.stringify({
    tools: [
      { name: 'file', description: `Files a ticket. ${filler}`, inputSchema: { properties, required: ['title'] } },
    ],
  });

  test('keep names, types, enums, defaults, required fields and constraints', () => {
    assert.deepEqual(JSON.parse(shrinkToolCatalog(catalog)).tools, [
      {
        name: 'file',
        description: 'Files a ticket. [… 2 sentences]',
        inputSchema: {
          properties: {
            title: { type: 'string', description: 'The title. It must be unique. [… 2 sentences]' },
            state: properties.state,
          },
          required: ['title'],
        },
      },
    ]);
  });

  test('are compressed only when the type is given explicitly', () => {
    assert.equal(compress(catalog).text, catalog);
    assert.equal(compress(catalog, { type: 'tools' }).text, shrinkToolCatalog(catalog));
    assert.throws(() => shrinkToolCatalog('nope'), { name: 'EngineError' });
  });
});
