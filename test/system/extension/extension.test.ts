import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { buildSync } from 'esbuild';
import { chromium } from 'playwright-core';
import { findChrome } from '../../../src/browser/find-chrome.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';

const EXTENSION_DIRECTORY = join(import.meta.dirname, '../../../extension');
const INSTRUCTION_LINE =
  '(Answer tersely: fragments, no filler. Keep code, commands and errors exact, and warnings clear.)';
const COMPOSERS = {
  'https://chatgpt.com/textarea': '<textarea id="prompt-textarea" data-editor="textarea"></textarea>',
  'https://chatgpt.com/': '<div id="prompt-textarea" data-editor="prosemirror"></div>',
  'https://claude.ai/new': '<fieldset><div data-editor="prosemirror"></div></fieldset>',
  'https://gemini.google.com/app': '<rich-textarea style="display:block" data-editor="quill"></rich-textarea>',
};
const UNSUPPORTED_INPUTS = {
  'https://claude.ai/redesigned': '<textarea data-editor="textarea"></textarea>',
  'https://example.test/': '<textarea id="prompt-textarea" data-editor="textarea"></textarea>',
};

const entryPoints = [join(import.meta.dirname, '../../editors/stub-composer.js')];
const script = buildSync({ entryPoints, bundle: true, write: false }).outputFiles[0].text;

// Every URL is fulfilled by the route below and DNS resolution is disabled, so no request reaches the real sites.
const context = await chromium.launchPersistentContext(createTempDirectory(), {
  executablePath: findChrome(),
  ignoreDefaultArgs: ['--disable-extensions'],
  args: [`--load-extension=${EXTENSION_DIRECTORY}`, '--host-resolver-rules=MAP * ~NOTFOUND'],
});
after(() => context.close());
const requestedUrls = new Set();
await context.route(/^https?:/, (route) => {
  const url = route.request().url();
  requestedUrls.add(url);
  const body = `<style>[contenteditable]{white-space:pre-wrap}</style>${COMPOSERS[url] ?? UNSUPPORTED_INPUTS[url]}<script>${script}</script>`;
  return route.fulfill({ contentType: 'text/html; charset=utf-8', body });
});

async function openChatPage(url) {
  const page = await context.newPage();
  await page.goto(url);
  await page.locator('textarea, [contenteditable=true]').first().click();
  /** Waits for the extension's timer and any timer that it schedules. */
  const flushTimers = () => page.evaluate(() => new Promise((resolve) => setTimeout(() => setTimeout(resolve))));
  return {
    page,
    flushTimers,
    keyboard: page.keyboard,
    /**
     * Waits until the draft equals `text`. Pressing Shift triggers an extension that was still loading its settings.
     */
    async waitForDraft(text) {
      for (let attempt = 0; attempt < 100 && (await page.evaluate('getDraft()')) !== text; attempt++) {
        await page.keyboard.press('Shift', { delay: 50 });
      }
      assert.equal(await page.evaluate('getDraft()'), text);
    },
    async send() {
      await flushTimers();
      await page.keyboard.press('Enter');
      return page.evaluate('sent.at(-1)');
    },
    [Symbol.asyncDispose]: () => page.close(),
  };
}

for (const url of Object.keys(COMPOSERS)) {
  test(`${url}: inserts the line once per message before sending, and keeps the caret above it`, async () => {
    await using site = await openChatPage(url);
    for (const message of ['Why is the sky blue?', 'And at night?']) {
      await site.keyboard.type(message[0]);
      await site.waitForDraft(`${message[0]}\n${INSTRUCTION_LINE}`);
      await site.keyboard.type(message.slice(1));
      assert.equal(await site.send(), `${message}\n${INSTRUCTION_LINE}`);
    }
    await site.keyboard.type('Typed with no pause at all');
    assert.equal(await site.send(), `Typed with no pause at all\n${INSTRUCTION_LINE}`);
  });

  test(`${url}: the line can be edited or deleted, and is never sent alone`, async () => {
    await using site = await openChatPage(url);
    await site.keyboard.type('a');
    await site.waitForDraft(`a\n${INSTRUCTION_LINE}`);
    await site.keyboard.press('Backspace');
    await site.waitForDraft('');

    await site.keyboard.type('b');
    await site.waitForDraft(`b\n${INSTRUCTION_LINE}`);
    await site.keyboard.press('Control+End');
    await site.keyboard.type(' In French.');
    assert.equal(await site.send(), `b\n${INSTRUCTION_LINE} In French.`);

    await site.keyboard.type('c');
    await site.waitForDraft(`c\n${INSTRUCTION_LINE}`);
    await site.keyboard.press('Control+Shift+End');
    await site.flushTimers();
    await site.keyboard.type('def');
    assert.equal(await site.send(), 'cdef');
  });

  test(`${url}: does not interrupt IME composition`, async () => {
    await using site = await openChatPage(url);
    const devtools = await context.newCDPSession(site.page);
    const composeImeText = async (...steps) => {
      for (const text of steps) {
        await devtools.send('Input.imeSetComposition', {
          text,
          selectionStart: text.length,
          selectionEnd: text.length,
        });
        await site.flushTimers();
      }
    };
    await composeImeText('に', 'にほ', 'にほん');
    assert.ok(!(await site.page.evaluate('getDraft()')).includes(INSTRUCTION_LINE));
    await devtools.send('Input.insertText', { text: '日本' });
    await site.waitForDraft(`日本\n${INSTRUCTION_LINE}`);
    await composeImeText('ご');
    await devtools.send('Input.insertText', { text: '語' });
    await site.waitForDraft(`日本語\n${INSTRUCTION_LINE}`);
  });

  test(`${url}: inserts the line after a paste, and after a slash command only once it has an argument`, async () => {
    await using site = await openChatPage(url);
    await site.keyboard.type('/help');
    await site.flushTimers();
    assert.equal(await site.page.evaluate('getDraft()'), '/help');
    await site.keyboard.press('Control+A');
    await site.keyboard.press('Control+X');
    await site.waitForDraft('');
    await site.keyboard.press('Control+V');
    await site.keyboard.type(' me');
    await site.waitForDraft(`/help me\n${INSTRUCTION_LINE}`);
  });
}

test('undo restores deleted text together with the line', async () => {
  await using site = await openChatPage('https://chatgpt.com/textarea');
  await site.keyboard.type('a');
  await site.waitForDraft(`a\n${INSTRUCTION_LINE}`);
  await site.keyboard.press('Backspace');
  await site.waitForDraft('');
  await site.keyboard.press('Control+Z');
  await site.flushTimers();
  await site.keyboard.press('Control+Z');
  await site.waitForDraft(`a\n${INSTRUCTION_LINE}`);
});

test('does not modify an unrecognized input or an unsupported site', async () => {
  for (const url of Object.keys(UNSUPPORTED_INPUTS)) {
    await using site = await openChatPage(url);
    await site.keyboard.type('hello there', { delay: 20 });
    assert.equal(await site.send(), 'hello there');
  }
});

test('the popup applies the level, the line text and the enabled flag to open tabs', async () => {
  // Chromium derives an unpacked extension's id from its path.
  const id = hash('sha256', EXTENSION_DIRECTORY)
    .slice(0, 32)
    .replace(/./g, (digit) => String.fromCharCode(97 + Number.parseInt(digit, 16)));
  await using site = await openChatPage('https://claude.ai/new');
  await using popup = await context.newPage();
  await popup.goto(`chrome-extension://${id}/popup.html`);
  const waitForSentMessage = async (expected) => {
    let sent;
    for (let attempt = 0; attempt < 50 && !expected.test(sent); attempt++) {
      await site.keyboard.type('hi', { delay: 20 });
      sent = await site.send();
    }
    assert.match(sent, expected);
  };
  await popup.getByLabel('Level').selectOption('ultra');
  await waitForSentMessage(/^hi\n\(Answer in the fewest words/);
  await popup.getByLabel('Line to add').fill('<b>Kurz</b>, bitte.');
  await waitForSentMessage(/^hi\n<b>Kurz<\/b>, bitte\.$/);
  await popup.getByRole('button').click();
  await waitForSentMessage(/fewest words/);
  await popup.getByLabel('Ask for terse answers').uncheck();
  await waitForSentMessage(/^hi$/);
});

test('requires only the storage permission and sends no request', () => {
  const manifest = JSON.parse(readFileSync(join(EXTENSION_DIRECTORY, 'manifest.json'), 'utf8'));
  assert.deepEqual(
    [manifest.permissions, manifest.host_permissions, manifest.background],
    [['storage'], undefined, undefined],
  );
  assert.deepEqual(requestedUrls, new Set(Object.keys({ ...COMPOSERS, ...UNSUPPORTED_INPUTS })));
});
