// Entry point of the after-tool hook; its argument is CAVEMAN_HOME. It only replaces a command's output, after the
// command has run. On any failure it prints nothing and exits 0. Most results are shorter than `MIN_CHARS`, and for
// those it loads no other module.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { WRAPPED_VARIABLE } from '../agents/wrapped-variable.ts';
import { loadWithCodeCache } from '../util/load-with-code-cache.ts';

/** Below this length, the marker and the added latency cost about as much as compression saves. */
const MIN_CHARS = 2000;

async function main(): Promise<void> {
  const payload = JSON.parse(readFileSync(0, 'utf8'));
  // `stdout` is Claude Code's field; `output` is the OpenCode plugin's.
  const field = ['stdout', 'output'].find((name) => payload.tool_response?.[name]?.length >= MIN_CHARS);
  const [, script, home] = process.argv;
  // In a wrapped run, the proxy compresses the result instead.
  if (!field || !script || !home || process.env[WRAPPED_VARIABLE]) return;

  const bundle = loadWithCodeCache<typeof import('./handle-after-tool.ts')>(
    join(dirname(script), 'after-tool-answer.cjs'),
    () => join(home, 'caveman-ts.hook-bytecode'),
  );
  const hookOutput = await bundle.exports.handleAfterTool(payload, field, home);
  if (!hookOutput) return;
  writeFileSync(1, hookOutput);
  await bundle.saveCodeCache();
}

main().catch(() => {});
