import { parentPort, workerData } from 'node:worker_threads';
import { loadSettings } from '../../config/settings.ts';
import { type ReplayJob, replayWindow } from './replay.ts';

const settings = await loadSettings({ ...workerData, CAVEMAN_MODE: 'compress' });

parentPort?.on('message', async (job: ReplayJob) => parentPort?.postMessage(await replayWindow(settings, job)));
