// Implements `caveman shrink`: compresses output and writes it to stdout. Output that cannot be compressed passes
// through unmodified.
import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { loadSettings, type Settings } from '../config/settings.ts';
import { type ExitStatus, runChildProcess } from '../launcher/run-child-process.ts';
import { MIN_COMPRESSIBLE_CHARS } from '../policy/conversation.ts';
import { validateTransformNames } from '../policy/transforms.ts';
import { describeStoreFailure } from '../store/describe-failure.ts';
import { readBoundedStream } from '../util/read-bounded-stream.ts';
import { compressCommandOutput } from './compress-command-output.ts';

const MAX_BUFFER_BYTES = 64 * 1024 * 1024;

/** Quotes delimit a script argument, as in `sh -c`, which is needed to detect a command that prints a file. */
const formatCommandLine = (args: string[]) => args.map((arg) => (/\s/.test(arg) ? `'${arg}'` : arg)).join(' ');

async function writeToStdout(bytes: Buffer): Promise<void> {
  if (!process.stdout.write(bytes)) await once(process.stdout, 'drain');
}

/** A stream that exceeds `MAX_BUFFER_BYTES` is forwarded to stdout instead, and the result is empty. */
const bufferStream = (stream: Readable) => readBoundedStream(stream, MAX_BUFFER_BYTES, writeToStdout);

async function writeCompressedOutput(
  bytes: Buffer,
  settings: Settings,
  command?: string,
  failure?: string,
): Promise<void> {
  if (bytes.length < MIN_COMPRESSIBLE_CHARS || !isUtf8(bytes)) return void process.stdout.write(bytes);
  const compressed = await compressCommandOutput(
    { text: bytes.toString(), command, failed: Boolean(failure) },
    settings,
  ).catch((storeFailure) => ({ text: bytes.toString(), lossy: false, storeFailure }));
  if (compressed.storeFailure)
    console.error(`caveman: ${describeStoreFailure(compressed.storeFailure, settings.home)}`);
  process.stdout.write(
    compressed.lossy && failure ? `${compressed.text.trimEnd()}\n[caveman: ${failure}]\n` : compressed.text,
  );
}

/** Without `program`, compresses stdin, for which the exit status is unknown. */
export async function runShrink([program, ...args]: string[]): Promise<ExitStatus> {
  // Validate the settings before running the command, so that a settings error loses no output.
  const settings = await loadSettings();
  validateTransformNames(settings.disabledTransforms);
  if (!program) {
    await writeCompressedOutput(await bufferStream(process.stdin), settings);
    return { code: 0, signal: null };
  }

  const output = Promise.withResolvers<Buffer>();
  const exitStatus = await runChildProcess(program, args, {
    stdio: ['inherit', 'pipe', 'inherit'],
    onSpawn: ({ stdout }) => stdout && output.resolve(bufferStream(stdout)),
  });
  const failure = exitStatus.signal
    ? `ended by ${exitStatus.signal}`
    : exitStatus.code
      ? `exit code ${exitStatus.code}`
      : undefined;
  await writeCompressedOutput(await output.promise, settings, formatCommandLine([program, ...args]), failure);
  return exitStatus;
}
