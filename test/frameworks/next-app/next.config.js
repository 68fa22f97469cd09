import { join } from 'node:path';

const bundler = process.env.BUNDLER;

export default {
  distDir: `.next-${bundler}`,
  output: 'standalone',
  // The project is built in .cache/, and resolves `next` from the frameworks directory above it.
  outputFileTracingRoot: join(import.meta.dirname, '../..'),
  // Only Turbopack builds the edge route. With webpack, Next.js fails on that route's missing client manifest.
  pageExtensions: ['js', bundler === 'turbopack' ? 'jsx' : 'mjs'],
};
