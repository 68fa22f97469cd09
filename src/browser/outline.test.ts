import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { diffLines } from './diff-lines.ts';
import { filterLinesByQuery } from './filter-lines.ts';
import { parseHttpUrl } from './http-url.ts';
import { renderOutline } from './outline.ts';
import { createPasswordMasker } from './password-masker.ts';
import { assignReferences, createEmptyReferences, findReference } from './references.ts';
import { renderChanges, renderPage } from './render-response.ts';

const BASE_URL = 'https://example.test/';
const renderTree = (tree) =>
  renderOutline(tree, assignReferences(createEmptyReferences(), tree, 'tab', BASE_URL).targets);
const createLines = (texts) => texts.map((text) => ({ text, full: text }));
const getTexts = (lines) => lines.map(({ text }) => text);
const createRange = (count) => Array.from({ length: count }, (_, index) => index + 1);
const assertProperty = (...args) => fc.assert(fc.asyncProperty(...args), { seed: 1, numRuns: 300 });

const ROLES = 'generic paragraph heading list listitem table row cell columnheader link button dialog img strong';
const trees = fc.letrec((tie) => ({
  node: fc.record({ role: fc.constantFrom(...ROLES.split(' ')), children: tie('children') }),
  children: fc.array(fc.oneof({ maxDepth: 4 }, fc.constant('text'), tie('node')), { maxLength: 4 }),
})).children;

test('the outline contains every text and control of a page exactly once', () =>
  assertProperty(trees, async (shape) => {
    const expected = [];
    let nextId = 0;
    const populateTree = (children) =>
      children.map((child) => {
        if (typeof child !== 'string')
          return { role: child.role, ref: `e${nextId++}`, children: populateTree(child.children) };
        expected.push(`text${nextId++}`);
        return expected.at(-1);
      });
    const tree = populateTree(shape);
    const { targets } = assignReferences(createEmptyReferences(), tree, 'tab', BASE_URL);
    expected.push(...targets.values().map(({ ref }) => ref));
    const outlineText = getTexts(renderOutline(tree, targets)).join('\n');
    assert.deepEqual((outlineText.match(/[a-z]+\d+/g) ?? []).sort(), expected.sort());
  }));

test('a reference is stable for its element and is never reassigned', () =>
  assertProperty(fc.array(fc.uniqueArray(fc.nat(8))), async (snapshots) => {
    const owners = new Map();
    let references = createEmptyReferences();
    for (const ids of snapshots) {
      const before = new Map(references.targets.values().map(({ node, ref }) => [node.ref, ref]));
      const tree = ids.map((id) => ({ role: 'button', name: 'Delete', ref: `e${id}` }));
      references = assignReferences(references, tree, 'tab', BASE_URL);
      for (const { ref, node } of references.targets.values()) {
        assert.equal(owners.getOrInsert(ref, node.ref), node.ref);
        assert.equal(before.get(node.ref) ?? ref, ref);
      }
      for (const [ref, owner] of owners) {
        if (!tree.some((node) => node.ref === owner)) assert.throws(() => findReference(references, ref), /no longer/);
      }
    }
  }));

test('rendered lines and omission markers cover the page, and the original is stored if lines are omitted', () =>
  assertProperty(fc.integer({ min: 1, max: 900 }), fc.option(fc.nat(900).map(String)), async (count, query) => {
    const lines = createLines(createRange(count).map((n) => `entry ${n} of the list`));
    let stored;
    const response = await renderPage(lines, { query: query ?? undefined }, async (text) => {
      stored = text;
      return '[handle]';
    });
    const numbers = [...response.matchAll(/^(?:entry|… lines?) (\d+)(?:-(\d+))?/gm)].flatMap(([, from, to = from]) =>
      createRange(Number(to)).slice(from - 1),
    );
    assert.deepEqual(numbers, createRange(count));
    assert.equal(stored, response.includes('…') ? getTexts(lines).join('\n') : undefined);
  }));

test('no line is omitted if the original cannot be stored', async () => {
  const lines = createLines(createRange(2000).map((n) => `entry ${n}`));
  assert.equal(await renderPage(lines, { query: '7' }, async () => undefined), getTexts(lines).join('\n'));
});

test('the diff is empty only for the same lines in the same order', () =>
  assertProperty(
    fc.array(fc.constantFrom('a', 'b', 'c')),
    fc.array(fc.constantFrom('a', 'b', 'c')),
    async (before, after) => {
      const { added, removed } = diffLines(createLines(before), createLines(after));
      assert.equal(added.length + removed.length === 0, before.join() === after.join());
    },
  ));

test('a moved line is reported as added, and removed lines over the limit are counted', async () => {
  assert.equal(await renderChanges(createLines(['a', 'b', 'c']), createLines(['c', 'a', 'b']), false), '+ c');
  assert.match(
    await renderChanges(createLines(createRange(50).map(String)), createLines(['1']), false),
    /- 6\n- … and 44 more$/,
  );
});

test('a pipe character in a cell is escaped', () => {
  const children = ['a|b', '', 'c'].map((name) => ({ role: 'cell', name }));
  assert.deepEqual(getTexts(renderTree([{ role: 'row', children }])), ['a\\|b||c']);
});

test('a query can match several elements, and a number does not match a reference suffix', () => {
  const fields = ['Email', 'Street', 'City', 'Password', '検索する'].map((name, n) => ({
    role: 'textbox',
    name,
    ref: `e${n}`,
  }));
  const lines = renderTree([...fields, { role: 'paragraph', text: 'Room 2' }, { role: 'paragraph', text: 'Room 21' }]);
  const filterTexts = (query) => getTexts(filterLinesByQuery(lines, query));
  assert.deepEqual(filterTexts('the email and password'), ['textbox1 "Email"', 'textbox4 "Password"']);
  assert.deepEqual(filterTexts('2'), ['Room 2']);
  assert.deepEqual(filterTexts('textbox2'), ['textbox2 "Street"']);
  assert.deepEqual(filterTexts('検索'), ['textbox5 "検索する"']);
  assert.deepEqual(filterTexts('(*'), []);
});

test('a password is masked in plain, JSON-escaped and URL-encoded text', () =>
  assertProperty(fc.string({ unit: 'grapheme', minLength: 1 }), async (password) => {
    fc.pre(/^[^\s•]/.test(password));
    const masker = createPasswordMasker();
    masker.addPassword(password);
    assert.equal(masker.maskText(password), '•••');
    assert.equal(masker.maskText(JSON.stringify(password).slice(1, -1)), '•••');
    assert.equal(masker.maskText(encodeURIComponent(password)), '•••');
  }));

test('every field value is masked if a frame did not report its password fields', () => {
  const tree = [{ role: 'textbox', name: 'PIN', text: '4711', ref: 'e1' }];
  createPasswordMasker().maskTree(tree, false);
  assert.deepEqual(getTexts(renderTree(tree)), ['textbox1 "PIN" = •••']);
});

test('a missing URL scheme is added, and only http and https are accepted', () => {
  assert.equal(parseHttpUrl(' localhost:3000/a ').href, 'http://localhost:3000/a');
  assert.equal(parseHttpUrl('example.test/a?b=c:d').href, 'https://example.test/a?b=c:d');
  assert.equal(parseHttpUrl('HTTP://Example.test').href, 'http://example.test/');
  const invalidUrls = 'file:///a FILE:/a javascript:go() data:text/html,a chrome://version about:blank';
  for (const url of [
    ...invalidUrls.split(' '),
    'view-source:http://a.test',
    '/etc/a.html',
    './a.html',
    'C:\\a',
    'link9',
    '',
  ]) {
    assert.throws(() => parseHttpUrl(url), /Only http and https/, url);
  }
});
