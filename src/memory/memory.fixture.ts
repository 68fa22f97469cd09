import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createCleanEnv, getBinPath, runBin } from '../../test/support/run-bin.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { handleHook } from './capture/handle-hook.ts';
import { loadMemorySettings } from './load-memory-settings.ts';
import { runWithMemory } from './run-with-memory.ts';
import { saveNote } from './save-note.ts';
import { searchObservations } from './search/search.ts';
import { addObservation } from './store/add-observation.ts';
import { selectObservations } from './store/read-observations.ts';

export function writeFile(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** Returns the concatenated contents of every file under `directory`, decoded as Latin-1. */
export const readAllFiles = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('\n');

/** Creates the hook payload of a successful Bash call, in Claude Code's format. */
export const createSuccessPayload = (command, stdout = '') => ({
  tool_name: 'Bash',
  tool_input: { command },
  tool_response: { stdout, stderr: '' },
});
export const createFailurePayload = (command, error) => ({
  hook_event_name: 'PostToolUseFailure',
  tool_name: 'Bash',
  tool_input: { command },
  error: `Exit code 1\n${error}`,
});

/**
 * Creates a temporary home directory with one project, and helpers that access its memory in-process or through the
 * built executable.
 */
export async function createMemoryFixture(memorySettings = undefined, extraEnv = {}) {
  const home = createTempDirectory();
  const project = join(home, 'my app');
  mkdirSync(join(project, '.git'), { recursive: true });
  if (memorySettings) writeFile(join(home, '.cave/settings.json'), JSON.stringify({ memory: memorySettings }));
  const env = createCleanEnv(home, extraEnv);
  const settings = await loadMemorySettings(env);
  const withMemory = (callback) => runWithMemory({ project, settings }, callback);
  let nextTimestampMs = Date.now();
  return {
    home,
    project,
    env,
    settings,
    withMemory,
    listObservations: () => withMemory((memory) => selectObservations(memory, 'true ORDER BY id')),
    saveFact: async (text) => (await withMemory((memory) => saveNote(memory, text))).id,
    addObservations: (...turns) =>
      withMemory((memory) =>
        memory.runTransaction(() =>
          turns.map((turn) =>
            addObservation(memory, {
              session_id: 's',
              ts: nextTimestampMs++,
              kind: 'user_prompt',
              ...(turn.content ? turn : { content: turn }),
            }),
          ),
        ),
      ),
    searchIds: (query, limit = 10) =>
      withMemory((memory) => searchObservations(memory, query, { limit }).map(({ id }) => id)),
    async runHook(event, payload = {}, session_id = 's', agent = 'claude') {
      // Import deduplicates identical events with the same timestamp, so wait for the next millisecond.
      for (const start = Date.now(); Date.now() === start;);
      return handleHook(event, { session_id, cwd: project, ...payload }, settings, agent);
    },
    runCavemem: (args, options = {}) => runBin('cavemem', args, { env, cwd: project, ...options }),
  };
}

/** Connects an MCP client to a `cavemem mcp` child process. */
export async function connectMemoryClient({ env, project }) {
  const { Client } = await import('@modelcontextprotocol/client');
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [getBinPath('cavemem'), 'mcp'], env, cwd: project }),
  );
  const callTool = async (name, args) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  return { client, callTool, [Symbol.asyncDispose]: () => client.close() };
}
