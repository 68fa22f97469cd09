import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const ROOT = join(import.meta.dirname, '../../..');

export async function runCommand(command, args, options) {
  try {
    return (await promisify(execFile)(command, args, { maxBuffer: 2 ** 26, ...options })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/**
 * Creates a project with the packed tarball and a copy of `sourceDirectory`. It resolves frameworks from its ancestor
 * `frameworksDirectory`.
 */
export async function createPackedProject(frameworksDirectory, sourceDirectory) {
  const parent = join(ROOT, frameworksDirectory, '.cache');
  mkdirSync(parent, { recursive: true });
  const project = mkdtempSync(join(parent, 'project-'));
  process.once('exit', () => rmSync(project, { recursive: true, force: true }));
  const installDirectory = join(project, 'node_modules/caveman-ts');
  mkdirSync(installDirectory, { recursive: true });
  const [{ filename }] = JSON.parse(
    await runCommand('npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', project], { cwd: ROOT }),
  );
  await runCommand('tar', ['-xzf', filename, '-C', installDirectory, '--strip-components=1'], { cwd: project });
  cpSync(join(ROOT, sourceDirectory), project, { recursive: true });
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  return project;
}
