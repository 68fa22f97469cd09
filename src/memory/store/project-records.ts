// Maps a project to its database file, so that memory follows a directory that is moved, and a new directory at the old
// path starts empty. Nothing is written into the project. A record is named for the directory's inode and birth time,
// which a rename preserves. Where they change, as in a new clone or container, git identifies the repository.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { parseRecord } from '../../util/parse-record.ts';
import { writePrivateFile } from '../../util/private-file.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { isCheckout } from '../find-project.ts';
import { computeDigest } from './compute-digest.ts';

const GIT_TIMEOUT_MS = 2000;
const RECORD_FILE_PATTERN = /^project-\w+\.json$/;

interface RepositoryIdentity {
  /** Undefined outside git. Empty if there is no commit, and null if git failed. */
  rootCommits?: string[] | null;
  /** A digest, because the URL may contain a credential. */
  origin?: number;
}

/** The field names are stored. */
export interface ProjectRecord extends RepositoryIdentity {
  root: string;
  formerRoots: string[];
  /** The database's file name. */
  file: string;
}

/** Returns undefined if `project` is not an existing directory. */
export function getRecordPath(directory: string, project: string): string | undefined {
  const stats = isAbsolute(project) && statSync(project, { bigint: true, throwIfNoEntry: false });
  // The device number can change at a reboot, so it is used only on a file system without birth times.
  return stats
    ? join(
        directory,
        `project-${computeDigest(`${stats.ino} ${stats.birthtimeNs || `${stats.dev} ${project}`}`).toString(36)}.json`,
      )
    : undefined;
}

const readRecord = (path: string | undefined) =>
  parseRecord((path && readTextFile(path)) ?? '') as ProjectRecord | undefined;

export const listProjectRecords = (directory: string): ProjectRecord[] =>
  (existsSync(directory) ? readdirSync(directory) : [])
    .filter((name) => RECORD_FILE_PATTERN.test(name))
    .flatMap((name) => readRecord(join(directory, name)) ?? []);

function readRepositoryIdentity(project: string): RepositoryIdentity {
  if (!isCheckout(project)) return {};
  const runGit = (...args: string[]) =>
    process.getBuiltinModule('node:child_process').spawnSync('git', ['--git-dir', join(project, '.git'), ...args], {
      encoding: 'utf8',
      timeout: GIT_TIMEOUT_MS,
      windowsHide: true,
    });
  const { status, stdout } = runGit('rev-list', '--max-parents=0', '--branches', '--remotes');
  const url = runGit('config', 'remote.origin.url').stdout?.trim();
  return {
    rootCommits: status === 0 ? (stdout.match(/\w+/g) ?? []) : null,
    origin: url ? computeDigest(url) : undefined,
  };
}

/** The MCP server polls for a database that may not exist, and must not start git each time. */
const identitiesByRecordPath = new Map<string, RepositoryIdentity>();

function isSameProject(record: ProjectRecord, project: string, { rootCommits, origin }: RepositoryIdentity): boolean {
  const sharesHistory = record.rootCommits?.some((commit) => rootCommits?.includes(commit)) ?? false;
  if (record.root !== project) return sharesHistory && record.origin === origin;
  if (sharesHistory || (origin !== undefined && origin === record.origin)) return true;
  // Without evidence from git, the path decides.
  return rootCommits === null ? Boolean(record.rootCommits?.length) : !rootCommits && record.rootCommits === undefined;
}

function formatFileName(project: string, key: string): string {
  const name = basename(project)
    .replaceAll(/[^\w-]/g, '_')
    .slice(0, 40);
  return `memory-${name}-${computeDigest(key).toString(36)}.db`;
}

function saveRecord(path: string, project: string, file: string, previous?: ProjectRecord): void {
  const formerRoots = [...new Set(previous && [...previous.formerRoots, previous.root])].filter(
    (root) => root !== project,
  );
  const record: ProjectRecord = { root: project, formerRoots, file, ...readRepositoryIdentity(project) };
  writePrivateFile(path, JSON.stringify(record));
}

/** Returns the path of the database of `project` in `directory`, and records the mapping once that database exists. */
export function resolveDatabasePath(directory: string, project: string): string {
  const recordPath = getRecordPath(directory, project);
  const ownRecord = readRecord(recordPath);
  if (ownRecord?.root === project) return join(directory, ownRecord.file);

  const records = listProjectRecords(directory);
  const isMatch = (record: ProjectRecord) =>
    recordPath
      ? (record.root === project || !existsSync(record.root)) &&
        isSameProject(
          record,
          project,
          identitiesByRecordPath.getOrInsertComputed(recordPath, () => readRepositoryIdentity(project)),
        )
      : record.root === project;
  const previous =
    ownRecord ?? records.toSorted((a, b) => Number(b.root === project) - Number(a.root === project)).find(isMatch);
  // A database without a record has format 1's name, which is derived from the path alone.
  const defaultFile = formatFileName(project, project);
  const isDefaultTaken = records.some(({ file }) => file === defaultFile);
  const file =
    previous?.file ??
    (isDefaultTaken ? formatFileName(project, `${project} ${basename(recordPath ?? '')}`) : defaultFile);
  if (recordPath && existsSync(join(directory, file))) saveRecord(recordPath, project, file, previous);
  return join(directory, file);
}

/** Updates the record of a repository that had no commit when it was first seen. */
export function completeProjectRecord(directory: string, project: string): void {
  const recordPath = getRecordPath(directory, project);
  const record = readRecord(recordPath);
  if (!recordPath || !record || record.rootCommits?.length || !isCheckout(project)) return;
  // In a repository so large that git timed out, the origin suffices.
  if (record.rootCommits !== null || record.origin === undefined) saveRecord(recordPath, project, record.file, record);
}
