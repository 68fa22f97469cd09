import { existsSync } from 'node:fs';
import { getErrorMessage } from '../util/user-error.ts';
import { drainSpool } from './capture/spool.ts';
import { type RedactionCounts, redactStoredObservations } from './redact-stored.ts';
import type { MemoryTarget } from './run-with-memory.ts';
import { getSpoolDirectory, getStorePath, listStorePaths, openMemoryStore } from './store/open-store.ts';
import type { ProgressCallback } from './vectors/fetch-model.ts';

export type RedactionReport = RedactionCounts & { project: string };

interface RedactOptions {
  /** Includes every database, even that of a project which no longer exists. */
  all: boolean;
  dryRun: boolean | undefined;
  createProgress(): Disposable & { update: ProgressCallback };
  /** One database's failure does not stop the others. */
  onError(message: string): void;
}

export async function redactProjects(
  { project, settings }: MemoryTarget,
  { all, dryRun, createProgress, onError }: RedactOptions,
): Promise<RedactionReport[]> {
  const reports: RedactionReport[] = [];
  const paths = all
    ? listStorePaths({ ...settings, provider: 'cavemem' })
    : [getStorePath(project, settings)].filter(existsSync);
  for (const path of paths) {
    try {
      using store = openMemoryStore(path);
      using progress = createProgress();
      if (existsSync(getSpoolDirectory(path))) while (drainSpool(store) > 0);
      const counts = await redactStoredObservations(
        store,
        { excludePaths: settings.excludePaths, dryRun },
        progress.update,
      );
      reports.push({ project: store.queryValue<string>('SELECT root FROM project') ?? path, ...counts });
    } catch (error) {
      onError(`${path}: ${getErrorMessage(error)}`);
    }
  }
  return reports;
}
