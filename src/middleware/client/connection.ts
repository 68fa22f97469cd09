// The client's connection to a runtime: its transport, cached capabilities and circuit breaker.
import type { Capabilities } from '../protocol.ts';
import { createCircuitBreaker } from './circuit-breaker.ts';
import { MiddlewareError } from './middleware-error.ts';
import type { Transport } from './transport.ts';

function validateCapabilities(capabilities: Capabilities): Capabilities {
  const { protocol, limits, features, transforms } = capabilities;
  const hasLimits = limits?.request_bytes > 0 && limits.segment_bytes > 0;
  if (protocol?.min <= 1 && protocol.max >= 1 && hasLimits && Array.isArray(features) && Array.isArray(transforms))
    return capabilities;
  throw new MiddlewareError('unsupported_version', 'the runtime does not support protocol 1.1; upgrade it');
}

export function createConnection(transport: Transport) {
  let cachedCapabilities: Promise<Capabilities> | undefined;
  /** After a failure, the runtime may restart with different transforms and limits. */
  const invalidateCapabilities = () => {
    cachedCapabilities = undefined;
  };
  return {
    transport,
    circuitBreaker: createCircuitBreaker(),
    invalidateCapabilities,
    getCapabilities(): Promise<Capabilities> {
      if (!cachedCapabilities) {
        cachedCapabilities = transport.getCapabilities().then(validateCapabilities);
        cachedCapabilities.catch(invalidateCapabilities);
      }
      return cachedCapabilities;
    },
  };
}

export type Connection = ReturnType<typeof createConnection>;
