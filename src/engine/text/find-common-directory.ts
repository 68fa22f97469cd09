import { getCommonPrefixLength } from './factor-prefixes.ts';

/** The minimum saving that justifies making the model join a directory and a relative path. */
const MIN_SAVING_CHARS = 120;

/** Returns the common directory of `paths` with its trailing slash, or '' if factoring it out saves too little. */
export function findCommonDirectory(paths: string[]): string {
  const [firstPath = ''] = paths;
  const length = paths.reduce(
    (sharedLength, path) => getCommonPrefixLength(firstPath, path, sharedLength),
    firstPath.length - 1,
  );
  const sharedPrefix = firstPath.slice(0, Math.max(0, length));
  const directory = sharedPrefix.slice(0, Math.max(sharedPrefix.lastIndexOf('/'), sharedPrefix.lastIndexOf('\\')) + 1);
  return directory.length > 4 && directory.length * (paths.length - 1) >= MIN_SAVING_CHARS ? directory : '';
}
