import type {
  Capabilities,
  DeleteRequest,
  Deletion,
  OptimizePlan,
  OptimizeRequest,
  RetrievePage,
  RetrieveRequest,
} from '../protocol.ts';

/** An HTTP or in-process channel to the runtime. Every failure is a `MiddlewareError`. */
export interface Transport {
  getCapabilities(): Promise<Capabilities>;
  optimize(request: OptimizeRequest): Promise<OptimizePlan>;
  retrieve(request: RetrieveRequest): Promise<RetrievePage>;
  deleteSession(request: DeleteRequest): Promise<Deletion>;
  close(): Promise<void>;
}

export interface EmbeddedOptions {
  home?: string;
  deadlineMs?: number;
  /** Called with the cause and the fix whenever the store fails. */
  onUnavailable(detail: string): void;
}
