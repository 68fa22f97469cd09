import { isSymlink } from '../../util/file-transaction.ts';
import type { InstallContext } from './integration.ts';

/**
 * If `text` is empty, deletes `file`, unless it was empty before installation or is a symlink to the user's dotfiles.
 */
export function writeSettings(
  { transaction, preexistingEmptyPaths }: InstallContext,
  file: string,
  text: string,
): void {
  if (transaction.read(file) === '') preexistingEmptyPaths.add(file);
  if (text || preexistingEmptyPaths.delete(file)) transaction.write(file, text);
  else transaction.write(file, isSymlink(file) ? (/\.jsonc?$/.test(file) ? '{}\n' : '') : undefined);
}
