import { parentPort } from 'node:worker_threads';
import { type CompressionJob, compressToolResult } from './compress-tool-result.ts';

parentPort?.on('message', (job: CompressionJob) => parentPort?.postMessage(compressToolResult(job)));
