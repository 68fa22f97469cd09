// Resolved by `imports` in package.json to a build output, which may not exist when the source is type-checked.
declare module '#embedded-runtime' {
  export function openEmbeddedRuntime(
    options: import('./client/transport.ts').EmbeddedOptions,
  ): Promise<import('./client/transport.ts').Transport>;
}
