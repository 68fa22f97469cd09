// Loaded on the first scrape of /metrics, because the client's index is slow to load and these collectors start timers.
import { collectDefaultMetrics, Registry } from '@prometheus-io/client';

export const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });
