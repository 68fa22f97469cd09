import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compress } from '../index.ts';
import { generateLines, SAMPLES } from '../samples.fixture.ts';

const STYLE = `<style>${generateLines(2000, (n) => `.c${n}{margin:${n}px}`)}</style>`;
const convertPage = (body, task) =>
  compress(`<!doctype html><html><head>${STYLE}</head><body>${body}</body></html>`, { query: { task } })
    .text.split('\n')
    .slice(1)
    .filter(Boolean);

const CASES = [
  ['superscripts and subscripts', '2<sup>16</sup> bytes of H<sub>2</sub>O', ['2^(16) bytes of H_(2)O']],
  [
    'struck-out text',
    '<del>$20</del>$15 <span style="text-decoration: line-through">9</span>8',
    ['~~$20~~ $15 ~~9~~ 8'],
  ],
  ['adjacent elements', '<span>12</span><span>3</span><a>Failed</a> <b>H</b>ello', ['12 3 Failed Hello']],
  ['highlighted code', '<pre><span>x</span><span>1</span>\n  &lt;y&gt;</pre>', ['x1', '  <y>']],
  ['hidden text', '<p hidden>Build failed</p>', ['[hidden: Build failed]']],
  ['list numbers', '<ol start=4><li>Stop<ul><li>now</ul><li value=9>Drop</ol>', ['4. Stop', '- now', '9. Drop']],
  ['entities', '5&nbsp;&euro; &le; x&sup2; &amp;lt;', ['5 € ≤ x² &lt;']],
  [
    'merged, empty and multi-line cells',
    '<table><tr><td>a<td rowspan=2>1<td><p>x</p><p>y|z</p><td rowspan=3>9<tr><td><td>2<tr><td colspan=2>c<td>3</table>',
    ['| a | 1 | x; y\\|z | 9', '| | 1 (merged) | 2 | 9 (merged)', '| c | c (merged) | 3 | 9 (merged)'],
  ],
  [
    'forms',
    '<form class=f action=/in method=post><input type=hidden name=t value=k><input name=r checked></form>',
    ['<form action="/in" method="post"> <input type="hidden" name="t" value="k"> <input name="r" checked> </form>'],
  ],
];
for (const [name, body, expectedLines] of CASES)
  test(`the text of a page preserves the meaning of ${name}`, () => assert.deepEqual(convertPage(body), expectedLines));

test('head tags and scripts are kept if the query names them', () => {
  const body = '<meta property="og:image" content="/a.png"><script>window.buildId = 7</script><p>Text</p>';
  assert.deepEqual(convertPage(body, 'Summarize it.'), ['Text']);
  assert.deepEqual(convertPage(body, 'Check the SEO.'), ['<meta property="og:image" content="/a.png">', 'Text']);
  assert.deepEqual(convertPage(body, 'What is buildId?'), ['window.buildId = 7', 'Text']);
});

test('a form is kept in the middle of a long page', () => {
  const page = SAMPLES.html.generate(2000).replace(/<p>A zeppelin/, '<form action="/in"><input name="q"></form>$&');
  assert.match(compress(page).text, /<form action="\/in"> <input name="q">/);
});

test('a page that is nested too deeply passes through', () => {
  const page = `<html>${'<div>'.repeat(50_000)}text</html>`;
  assert.equal(compress(page).text, page);
});

test('requested link targets do not displace the text', () => {
  const body = generateLines(600, (n) => `<p><a href="/archive/2026/articles/${n}/index.html">Article ${n}</a></p>`);
  assert.equal(convertPage(body, 'List the links.').length, 600);
});

test('a formula keeps its structure, and a word break does not split a number', () => {
  const body = '<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> <math alttext="x^2"><mi>y</mi></math> 1000<wbr>000';
  const { text } = compress(`<html><style>${'.a{margin:0}'.repeat(900)}</style><p>${body}</p></html>`);
  assert.equal(text.split('\n').at(-1), 'mfrac(1 2) x^2 1000000');
});
