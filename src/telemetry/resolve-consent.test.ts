import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DISCLOSURE_VERSION, resolveConsent } from './resolve-consent.ts';
import { detectInstallMethod } from './send.ts';

const optIn = { enabled: true, installId: 'id', disclosure: DISCLOSURE_VERSION };
const optOut = { enabled: false };

test('consent sources apply in order of precedence', () => {
  for (const [env, saved, isInteractive, enabled, reason] of [
    [{ DO_NOT_TRACK: '1', CAVEMAN_TELEMETRY: '1' }, optIn, true, false, 'DO_NOT_TRACK'],
    [{ DO_NOT_TRACK: 'false' }, optIn, true, false, 'DO_NOT_TRACK'],
    [{ DO_NOT_TRACK: '0', CAVEMAN_TELEMETRY: '' }, optIn, true, true, 'saved_choice'],
    ...['1', 'true', 'ON'].map((value) => [
      { CAVEMAN_TELEMETRY: value, CI: '1' },
      optOut,
      false,
      true,
      'CAVEMAN_TELEMETRY',
    ]),
    ...['0', 'off', 'yes'].map((value) => [{ CAVEMAN_TELEMETRY: value }, optIn, true, false, 'CAVEMAN_TELEMETRY']),
    [{ CI: 'true' }, optIn, true, false, 'CI'],
    [{}, optIn, false, true, 'saved_choice'],
    [{}, undefined, false, false, 'not_disclosed'],
    [{}, { ...optIn, disclosure: DISCLOSURE_VERSION - 1 }, false, false, 'not_disclosed'],
    [{}, optOut, true, false, 'saved_choice'],
    [{}, undefined, true, true, 'default'],
  ]) {
    assert.deepEqual(resolveConsent(env, saved, isInteractive), { enabled, reason }, JSON.stringify([env, saved]));
  }
});

test('the install method is detected from the package path', () => {
  for (const [path, expectedMethod] of [
    ['/usr/lib/node_modules/caveman-ts', 'npm'],
    ['C:\\npm-cache\\_npx\\1f\\node_modules\\caveman-ts', 'npx'],
    ['/app/node_modules/.pnpm/caveman-ts@0.1.0/node_modules/caveman-ts', 'pnpm'],
    ['/home/a/.bun/install/global/node_modules/caveman-ts', 'bun'],
    ['/home/a/caveman-ts', 'source'],
  ]) {
    assert.equal(detectInstallMethod(path), expectedMethod);
  }
});
