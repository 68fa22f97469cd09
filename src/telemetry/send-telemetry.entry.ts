// The detached process that sends one event, so that no command waits on the network.
import { sendEvent } from './send.ts';

const TIMEOUT_MS = 10_000;

setTimeout(() => process.exit(), TIMEOUT_MS).unref();
await sendEvent(JSON.parse(process.env.CAVEMAN_TELEMETRY_EVENT ?? ''), TIMEOUT_MS);
