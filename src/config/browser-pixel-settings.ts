import {
  createEnumParser,
  defineSetting,
  parseBoolean,
  parseList,
  parseNonNegativeInteger,
  parseString,
} from './setting.ts';

const BROWSER_PERMISSIONS = ['read', 'act', 'eval'] as const;
export type BrowserPermission = (typeof BROWSER_PERMISSIONS)[number];

export const browserPixelSettings = {
  browserPermissions: defineSetting({
    key: 'browser.permissions',
    env: 'CAVEMAN_BROWSER_PERMISSIONS',
    description:
      'What the browser bridge may do: `read` pages, `act` on them (click, type, select), `eval` scripts in them.',
    default: ['read'] as BrowserPermission[],
    parse: (raw) => parseList(raw).map(createEnumParser(...BROWSER_PERMISSIONS)),
  }),
  browserExecutable: defineSetting({
    key: 'browser.executable',
    env: 'CAVEMAN_BROWSER_EXECUTABLE',
    description: 'The full path of the browser to drive. Without it, the installed Chrome or Chromium is found.',
    default: undefined,
    parse: parseString,
  }),
  browserHeadless: defineSetting({
    key: 'browser.headless',
    env: 'CAVEMAN_BROWSER_HEADLESS',
    description: 'Whether the browser runs without a window. Disable it to watch the browser or to sign in manually.',
    default: true,
    parse: parseBoolean,
  }),
  browserIdleSeconds: defineSetting({
    key: 'browser.idle_seconds',
    env: 'CAVEMAN_BROWSER_IDLE_SECONDS',
    description: 'How long the browser stays open after the last command.',
    default: 900,
    parse: parseNonNegativeInteger,
  }),
  pixelModels: defineSetting({
    key: 'pixel.models',
    env: 'CAVE_PIXEL_MODELS',
    description:
      'Ids of the models that may receive images in `pixel` mode; `*` is a wildcard. If empty, no model does.',
    default: [] as string[],
    parse: (raw) => parseList(raw).map((model) => model.toLowerCase()),
  }),
};
