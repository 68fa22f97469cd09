import type { Route, Services } from '../route.ts';
import { createHealthRoute, createStoreHealthCheck } from './health.ts';
import { createMetricsRoute } from './metrics.ts';
import { createTeamRoutes } from './team-routes.ts';
import { createTelemetryRoute } from './telemetry-receiver.ts';

export function createOperationsRoutes(services: Services): Route[] {
  const isStoreUp = createStoreHealthCheck(services);
  return [
    createHealthRoute(services, isStoreUp),
    createMetricsRoute(services, isStoreUp),
    ...createTeamRoutes(services),
    ...(services.settings.telemetryReceiver ? [createTelemetryRoute(services)] : []),
  ];
}
