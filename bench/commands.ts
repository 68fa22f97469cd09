// Measures the end-to-end latency of each command and MCP tool, relative to bare Node start-up. The other benchmarks
// cover hooks, routes and adapters.
import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { HANDLE_PATTERN } from '../src/policy/marker.ts';
import { formatTable } from '../src/reports/text-table.ts';
import { getDistPath } from '../src/util/package-paths.ts';
import { computeMedian } from './proxy-comparison/median.ts';
import { generateLog } from './proxy-comparison/synthetic-traffic.ts';

const ROUNDS = Number(process.argv[2] ?? 9);

using home = mkdtempDisposableSync(join(tmpdir(), 'caveman-bench-'));
const env = { PATH: process.env.PATH ?? '', HOME: home.path, USERPROFILE: home.path, CAVEMAN_LISTEN: '127.0.0.1:0' };

function runNode(args: string[], input?: string): string {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    env,
    input,
    cwd: home.path,
    maxBuffer: 2 ** 27,
  });
  if (status !== 0) throw new Error(`${args.join(' ')}: ${stderr}`);
  return String(stdout);
}

const runCaveman = (commandLine: string, input?: string) =>
  runNode([getDistPath('caveman.js'), ...commandLine.split(' ')], input);

async function connectMcpClient(): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [getDistPath('caveman.js'), 'mcp'], env }),
  );
  return client;
}

const mcpClient = await connectMcpClient();
const callTool = (name: string, args: Record<string, unknown>) =>
  mcpClient.callTool({ name: `caveman_${name}`, arguments: args });
const cases: Record<string, () => unknown> = { 'node -e 0': () => runNode(['-e', '0']) };

const CORE_COMMANDS = [
  '--help',
  'status',
  'config get',
  'config set mode compress',
  'prune --older-than 30d',
  'stats',
  'learn',
];
const FEATURE_COMMANDS = [
  'trial list',
  'setup claude --dry-run',
  'uninstall',
  'doctor',
  'memory save a-note',
  'memory search note',
];
for (const commandLine of [...CORE_COMMANDS, ...FEATURE_COMMANDS, 'token new bench', 'telemetry status', 'skills list'])
  cases[commandLine] = () => runCaveman(commandLine);
cases['mcp, until it answers'] = async () => (await connectMcpClient()).close();
cases['tool stats'] = () => callTool('stats', {});

for (const [size, lineCount] of [
  ['6 KB', 100],
  ['1 MB', 17_500],
] as const) {
  const log = generateLog(1, lineCount);
  const json = JSON.stringify(log.split('\n').map((line, id) => ({ id, line: line.slice(25) })));
  const [handle] = HANDLE_PATTERN.exec(runCaveman('compress', log)) ?? [];
  Object.assign(cases, {
    [`compress, ${size}`]: () => runCaveman('compress', log),
    [`retrieve, ${size}`]: () => runCaveman(`retrieve ${handle}`),
    [`toon encode, ${size}`]: () => runCaveman('toon encode', json),
    [`tool compress, ${size}`]: () => callTool('compress', { text: log }),
    [`tool retrieve, ${size}`]: () => callTool('retrieve', { handle }),
    [`tool retrieve by query, ${size}`]: () => callTool('retrieve', { handle, query: 'lease lost' }),
    [`tool toon_encode, ${size}`]: () => callTool('toon_encode', { json }),
  });
}

// Cases are interleaved, so that machine load affects them equally.
const durationsByCase = new Map<string, number[]>();
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, run] of Object.entries(cases)) {
    const startMs = performance.now();
    await run();
    durationsByCase.getOrInsert(name, []).push(performance.now() - startMs);
  }
}
await mcpClient.close();

const baselineMs = computeMedian(durationsByCase.get('node -e 0'));
const rows = [...durationsByCase].map(([name, durations]) => [
  name,
  computeMedian(durations).toFixed(1),
  (computeMedian(durations) / baselineMs).toFixed(2),
]);
console.log(formatTable(['', 'ms', 'times a bare Node'], rows));
