import assert from 'node:assert/strict';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import manifest from '../extension/manifest.json' with { type: 'json' };
import packageJson from '../package.json' with { type: 'json' };
import { PAGE_URL, renderConfigurationPage } from '../scripts/configuration-page.ts';

const ROOT = join(import.meta.dirname, '..');
const pages = globSync(['*.md', 'docs/*.md'], { cwd: ROOT }).map((page) => join(ROOT, page));
const readProse = (path) => readFileSync(path, 'utf8').replace(/^```.*?^```/gms, '');

const listAnchors = (path) =>
  [...readProse(path).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('docs/configuration.md matches the declared settings', () => {
  assert.equal(readFileSync(PAGE_URL, 'utf8'), renderConfigurationPage(), 'Run: node scripts/configuration-page.ts');
});

test('every relative link and anchor in the docs resolves', () => {
  const links = pages.flatMap((page) =>
    [...readProse(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map((link) => [page, ...link]),
  );
  const brokenLinks = links.filter(([page, , file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor && !listAnchors(target).includes(anchor));
  });
  assert.ok(links.length > 0);
  assert.deepEqual(
    brokenLinks.map(([page, link]) => `${page} ${link}`),
    [],
  );
});

test('the README lists every page', () => {
  const readme = readProse(join(ROOT, 'README.md'));
  assert.deepEqual(
    globSync('docs/*.md', { cwd: ROOT }).filter((page) => !readme.includes(`](${page.replace('\\', '/')})`)),
    [],
  );
});

test('the changelog and the extension manifest have the package version', () => {
  assert.equal(/^## (\S+)/m.exec(readProse(join(ROOT, 'CHANGELOG.md')))[1], packageJson.version);
  assert.equal(manifest.version, packageJson.version);
});
