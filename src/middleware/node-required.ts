// What `#embedded-runtime` resolves to outside Node.

export function openEmbeddedRuntime(): never {
  throw new Error('The embedded runtime requires Node. In other environments, set `endpoint`.');
}
