// Copies the tree-sitter parser and grammars for code outlines. Compression reduces them to a tenth of their size.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { zstdCompressSync } from 'node:zlib';
import { LANGUAGES } from '../../src/engine/outline/languages.ts';
import { recordInlinedFile } from '../inlined-packages.ts';

const GRAMMARS_DIRECTORY = 'node_modules/@vscode/tree-sitter-wasm';
const writeCompressedWasm = (sourcePath: string, name: string) =>
  writeFileSync(`dist/grammars/${name}.wasm.zst`, zstdCompressSync(readFileSync(sourcePath)));

recordInlinedFile(GRAMMARS_DIRECTORY);
mkdirSync('dist/grammars', { recursive: true });
writeCompressedWasm('node_modules/web-tree-sitter/web-tree-sitter.wasm', 'parser');
for (const name of Object.keys(LANGUAGES))
  writeCompressedWasm(`${GRAMMARS_DIRECTORY}/wasm/tree-sitter-${name}.wasm`, name);
copyFileSync(`${GRAMMARS_DIRECTORY}/LICENSE`, 'dist/grammars/LICENSE');
copyFileSync(`${GRAMMARS_DIRECTORY}/cgmanifest.json`, 'dist/grammars/sources.json');
