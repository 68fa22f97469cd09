// The dashboard's page, which runs in a browser.
import { writeBundle } from '../bundle.ts';

await writeBundle({
  entryPoints: ['index.html', 'icon.svg', 'style.css', 'main.ts'].map((name) => `src/dashboard/page/${name}`),
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/dashboard',
  platform: 'browser',
  minify: true,
  format: 'esm',
  target: 'es2023',
  // The dashboard's server has no route for source maps.
  sourcemap: false,
});
