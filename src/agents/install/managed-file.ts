// Files that caveman generates entirely. Each contains `MANAGED_FILE_MARKER` in a comment; a file without it is never
// modified.
import type { InstallContext, SlashCommand } from './integration.ts';

export const MANAGED_FILE_MARKER = 'Written by caveman-ts; `caveman uninstall` removes it.';

/** `text` must contain `MANAGED_FILE_MARKER`. */
export function syncManagedFile(
  { transaction, shouldInstall, addNote }: InstallContext,
  path: string,
  text: string,
): void {
  if (transaction.read(path)?.includes(MANAGED_FILE_MARKER) !== false)
    transaction.write(path, shouldInstall ? text : undefined);
  else if (shouldInstall) addNote(`${path} was not written by caveman-ts, and was left unchanged.`);
}

/** `frontMatterLines` are added to the YAML front matter. */
export const formatMarkdownCommand = ({ description, prompt }: SlashCommand, ...frontMatterLines: string[]): string =>
  [
    '---',
    `# ${MANAGED_FILE_MARKER}`,
    ...frontMatterLines,
    `description: ${JSON.stringify(description)}`,
    '---',
    prompt,
    '',
  ].join('\n');
