import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../config/resolve-settings.ts';
import { getDistPath } from '../util/package-paths.ts';
import { getErrorMessage } from '../util/user-error.ts';
import { findProject } from './find-project.ts';
import { listProjects } from './list-projects.ts';
import { loadMemorySettings } from './load-memory-settings.ts';
import { runWithExistingMemory } from './run-with-memory.ts';
import { searchObservations } from './search/search.ts';
import { getStorePath } from './store/open-store.ts';
import { getRecordPath } from './store/project-records.ts';

const TIMEOUT_MS = 30_000;

/**
 * Self-test: runs the real hook with the user's settings in a temporary project, then searches for the observation that
 * it wrote.
 */
export async function checkCapture(env: Environment = process.env): Promise<{ ok: boolean; detail: string }> {
  using tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'cavemem-check-'));
  const createdPaths: string[] = [];
  try {
    const settings = await loadMemorySettings(env);
    if (!settings.enabled) return { ok: false, detail: 'Memory is disabled. Run: cavemem config set enabled true' };
    if (settings.provider === 'files') return { ok: true, detail: 'The files provider records no sessions.' };
    const storeErrors: string[] = [];
    listProjects(settings, (message) => storeErrors.push(message));
    if (storeErrors.length > 0)
      return {
        ok: false,
        detail: `${storeErrors.join('; ')}. Move the file elsewhere to start with an empty database.`,
      };
    const project = findProject(tempDirectory.path, settings.home);
    // If the temporary directory is inside a repository, the check would write to that project's database and then
    // delete it.
    if (!project.includes('cavemem-check-'))
      return { ok: false, detail: `Cannot check: ${tmpdir()} is inside a project. Set TMPDIR to another directory.` };
    createdPaths.push(getStorePath(project, settings), getRecordPath(settings.dataDir, project) as string);
    const { stderr, error } = spawnSync(process.execPath, [getDistPath('cavemem.js'), 'hook', 'run', 'stop'], {
      input: JSON.stringify({ session_id: 'check', cwd: project, last_assistant_message: 'A mammoth was here.' }),
      env: { ...env, CLAUDE_PROJECT_DIR: '' },
      encoding: 'utf8',
      timeout: TIMEOUT_MS,
      windowsHide: true,
    });
    const hits = await runWithExistingMemory({ project, settings }, (memory) =>
      searchObservations(memory, 'mammoth', { limit: 1 }),
    );
    if (hits?.length) return { ok: true, detail: 'A hook wrote an observation, and a search found it.' };
    return { ok: false, detail: `A hook wrote nothing. ${error?.message ?? stderr.trim()}` };
  } catch (error) {
    return { ok: false, detail: getErrorMessage(error) };
  } finally {
    for (const path of createdPaths) rmSync(path, { force: true });
  }
}
