// Records the packages whose code is copied into dist/, where `npm ls` and `npm audit` cannot see them.
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import packageJson from '../package.json' with { type: 'json' };

const PACKAGE_DIRECTORY_PATTERN = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

const packageDirectories = new Set<string>();

/** Records the package that contains `path`, if any. */
export function recordInlinedFile(path: string): void {
  const directory = PACKAGE_DIRECTORY_PATTERN.exec(path)?.[0];
  if (directory) packageDirectories.add(directory);
}

/** Records each package that contributes at least one byte to an output of `metafile`. */
export function recordBundleInputs(metafile: Metafile): void {
  for (const { inputs } of Object.values(metafile.outputs))
    for (const [path, { bytesInOutput }] of Object.entries(inputs)) if (bytesInOutput > 0) recordInlinedFile(path);
}

function readPackage(directory: string): { name: string; version: string; license: string; notices: string[] } {
  const { name, version, license } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const files = globSync('{LICEN[CS]E,licen[cs]e,NOTICE}{,.md,.txt}', { cwd: directory });
  return { name, version, license, notices: files.map((file) => readFileSync(join(directory, file), 'utf8')) };
}

const createComponent = ({ name, version, license }: { name: string; version: string; license: string }) => ({
  type: 'library',
  name,
  version,
  purl: `pkg:npm/${name.replace('@', '%40')}@${version}`,
  licenses: [{ expression: license }],
});

/** Writes the recorded packages' licence texts, and their names and versions as a CycloneDX bill of materials. */
export function writeInlinedPackageLists(): void {
  const allPackages = [...packageDirectories].sort().map(readPackage);
  const packages = [...new Map(allPackages.map((entry) => [`${entry.name}@${entry.version}`, entry])).values()];
  writeFileSync(
    'dist/THIRD-PARTY-LICENSES.txt',
    packages
      .map(({ name, version, license, notices }) => [`${name} ${version} (${license})`, ...notices].join('\n\n'))
      .join(`\n${'-'.repeat(80)}\n`),
  );
  const billOfMaterials = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: createComponent(packageJson) },
    components: packages.map(createComponent),
  };
  writeFileSync('dist/inlined.cdx.json', `${JSON.stringify(billOfMaterials, null, 2)}\n`);
}
