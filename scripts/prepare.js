// Makes `npm install -g git+…` work. npm prepares the clone with a nested install that inherits global mode: it skips
// the dev dependencies, and leaves the global package directory as a symlink to a clone that it then deletes.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { _PACOTE_NO_PREPARE_: isGitInstall, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;

if (isGitInstall && prefix) {
  const installDirectory = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (existsSync(installDirectory) && realpathSync(installDirectory) === process.cwd()) {
    unlinkSync(installDirectory);
    mkdirSync(installDirectory);
  }
}
if (!existsSync('node_modules/esbuild')) {
  execSync('npm ci --global=false --include=dev --ignore-scripts', { stdio: 'inherit' });
}
