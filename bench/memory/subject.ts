// A cavemem implementation under test, from caveman-ts or the npm package, with a temporary home directory.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { NewObservation } from '../../src/memory/observation.ts';

export const roundToThreeDigits = (value: number): number => Number(value.toPrecision(3));

export function createMemorySubject(script: string, modelDir: string) {
  const tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'cavemem-bench-'));
  const home = realpathSync(tempDirectory.path);
  const cwd = join(home, 'project');
  mkdirSync(join(cwd, '.git'), { recursive: true });
  const env = {
    PATH: process.env.PATH ?? '',
    HOME: home,
    USERPROFILE: home,
    CAVEMEM_MODEL_DIR: modelDir,
    ORT_DISABLE_TELEMETRY: '1',
    // The npm package fetches one more file of the model.
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS ?? '',
  };

  /** Runs Node to completion, and returns the duration in milliseconds. */
  function runNode(args: string[], input = ''): number {
    const startMs = performance.now();
    const { status, stderr } = spawnSync(process.execPath, args, { cwd, env, input });
    if (status !== 0) throw new Error(`${args.join(' ')} failed: ${stderr}`);
    return performance.now() - startMs;
  }
  const runCommand = (args: string[], input?: string) => runNode([script, ...args], input);

  function importObservations(observations: NewObservation[]): number {
    writeFileSync(join(home, 'input.jsonl'), observations.map((observation) => JSON.stringify(observation)).join('\n'));
    return runCommand(['import', join(home, 'input.jsonl')]);
  }

  /** Runs all `queries` through one MCP server process. */
  async function runSearches(queries: string[]): Promise<{ ms: number; ids: number[] }[]> {
    const client = new Client({ name: 'bench', version: '1' });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [script, 'mcp'], cwd, env }));
    try {
      return await Array.fromAsync(queries, async (query) => {
        const startMs = performance.now();
        const { content, isError } = await client.callTool(
          { name: 'search', arguments: { query, limit: 10 } },
          { timeout: 600_000 },
        );
        const text = content[0]?.type === 'text' ? content[0].text : '';
        if (isError) throw new Error(text);
        return { ms: performance.now() - startMs, ids: JSON.parse(text).map(({ id }: { id: number }) => id) };
      });
    } finally {
      await client.close();
    }
  }
  return {
    home,
    cwd,
    env,
    runNode,
    runCommand,
    importObservations,
    runSearches,
    [Symbol.dispose]: () => tempDirectory.remove(),
  };
}

export type MemorySubject = ReturnType<typeof createMemorySubject>;
