// Stages changes to several of the user's files, and applies either all of them or none.
import {
  accessSync,
  constants,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmdirSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { writeFileAtomically } from './private-file.ts';
import { UserError } from './user-error.ts';

const BOM = '\uFEFF';

/** An undefined `before` or `after` means that the file does not exist. */
export interface FileChange {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

export interface FileTransaction {
  read(path: string): string | undefined;
  write(path: string, text: string | undefined): void;
  getChanges(): FileChange[];
}

export const isSymlink = (path: string): boolean =>
  lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;

function readUtf8Strict(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats && !isSymlink(path)) return undefined;
  // Dotfiles are often symlinks, so a symlink is followed if its target has the same owner.
  const hasSameOwner = !isSymlink(path) || stats?.uid === lstatSync(path).uid;
  if (!stats?.isFile() || !hasSameOwner) {
    throw new UserError(`${path} is not a file, or is a symlink to another user's file. Move or delete it, and retry.`);
  }
  const bytes = readFileSync(path);
  if (!Buffer.from(bytes.toString()).equals(bytes)) throw new UserError(`${path} is not UTF-8. Save it as UTF-8.`);
  return bytes.toString();
}

export function createFileTransaction(): FileTransaction {
  const files = new Map<string, FileChange>();
  const getStagedFile = (path: string) =>
    files.getOrInsertComputed(path, () => {
      const before = readUtf8Strict(path);
      return { path, before, after: before };
    });
  return {
    read: (path) => getStagedFile(path).after?.replace(/^\uFEFF/, ''),
    write(path, text) {
      const file = getStagedFile(path);
      file.after = text !== undefined && file.before?.startsWith(BOM) ? BOM + text : text;
    },
    getChanges: () => [...files.values()].filter(({ before, after }) => before !== after),
  };
}

function removeFile(path: string): void {
  rmSync(path, { force: true });
  if (!isSymlink(dirname(path)) && readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
}

function replaceFile(path: string, text: string | undefined): void {
  if (text === undefined) {
    removeFile(path);
    return;
  }
  const stats = statSync(path, { throwIfNoEntry: false });
  const target = stats ? realpathSync(path) : path;
  if (stats && !(stats.mode & constants.S_IWUSR))
    throw new UserError(`${target} is read-only. Make it writable, and retry.`);
  if (stats) accessSync(target, constants.W_OK);
  writeFileAtomically(target, text, stats?.mode);
}

export function applyFileChanges(changes: FileChange[]): void {
  using rollback = new DisposableStack();
  for (const { path, before, after } of changes) {
    if (readUtf8Strict(path) !== before) throw new UserError(`${path} was changed by another program. Try again.`);
    replaceFile(path, after);
    rollback.defer(() => replaceFile(path, before));
  }
  rollback.move();
}
