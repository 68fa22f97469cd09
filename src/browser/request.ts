import type { BrowserPermission } from '../config/browser-pixel-settings.ts';
import { UserError } from '../util/user-error.ts';

export const MAX_WAIT_SECONDS = 120;
export const DIRECTIONS = ['down', 'up', 'top', 'bottom'] as const;

export interface PageFilter {
  /** Show only what matches these words. */
  query?: string;
  /** Start at this line. */
  from?: number;
  /** Include link URLs and every option of a list. */
  details?: boolean;
}

export type Action = { accept?: boolean } & (
  | { op: 'click'; ref: string }
  | { op: 'type'; ref: string; text: string; submit?: boolean }
  | { op: 'select'; ref: string; options: string[] }
  | { op: 'press'; key: string }
  | { op: 'scroll'; direction?: (typeof DIRECTIONS)[number]; ref?: string }
);

export type BrowserRequest =
  | Action
  | ({ op: 'open'; url: string } & PageFilter)
  | ({ op: 'snapshot'; wait?: number } & PageFilter)
  | { op: 'back' }
  | { op: 'eval'; script: string }
  | { op: 'close' };

const REQUIRED_PERMISSIONS: Record<BrowserRequest['op'], BrowserPermission | undefined> = {
  open: 'read',
  snapshot: 'read',
  scroll: 'read',
  back: 'read',
  click: 'act',
  type: 'act',
  select: 'act',
  press: 'act',
  eval: 'eval',
  close: undefined,
};

export const isPermitted = (op: BrowserRequest['op'], permissions: BrowserPermission[]): boolean =>
  !REQUIRED_PERMISSIONS[op] || permissions.includes(REQUIRED_PERMISSIONS[op]);

export function requirePermission(op: BrowserRequest['op'], permissions: BrowserPermission[]): void {
  if (isPermitted(op, permissions)) return;
  const hint = op === 'click' ? ' To follow a link, open its reference.' : '';
  throw new UserError(
    `"${op}" needs the "${REQUIRED_PERMISSIONS[op]}" permission. The user can add it to browser.permissions in caveman.yaml.${hint}`,
  );
}

export const createNoPageError = () => new UserError('No page is open. Open an address first.');
