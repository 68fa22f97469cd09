// Exports one OpenTelemetry span for each request, over OTLP/HTTP. Spans are built from events after a request has
// ended, so they add no delay. They contain no content, credential, URL or session id.
import type { IncomingMessage } from 'node:http';
import {
  defaultTextMapGetter,
  ROOT_CONTEXT,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ParentBasedSampler,
  type Sampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from '@opentelemetry/sdk-trace';
import type { Environment } from '../../config/resolve-settings.ts';
import { getPromptTokens } from '../../pricing/cost.ts';
import { OPERATOR_PRINCIPAL } from '../../store/principals.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { getErrorCode } from '../../util/user-error.ts';
import { VERSION } from '../../util/version.ts';
import type { Services } from '../route.ts';

const UNTRACED_ROUTES = new Set(['health', 'metrics', 'proof']);
const MAX_ATTRIBUTE_CHARS = 128;
const EXPORTERS = new Map([
  ['http/protobuf', ProtobufExporter],
  ['http/json', JsonExporter],
]);

/** Returns undefined for an unknown `OTEL_TRACES_SAMPLER` or an invalid ratio. */
function createSampler(env: Environment): Sampler | undefined {
  const name = env.OTEL_TRACES_SAMPLER?.trim().toLowerCase() || 'parentbased_always_on';
  const ratio = Number(env.OTEL_TRACES_SAMPLER_ARG || 1);
  const root = new Map<string, Sampler | undefined>([
    ['always_on', new AlwaysOnSampler()],
    ['always_off', new AlwaysOffSampler()],
    ['traceidratio', ratio >= 0 && ratio <= 1 ? new TraceIdRatioBasedSampler(ratio) : undefined],
  ]).get(name.replace(/^parentbased_/, ''));
  return root && name.startsWith('parentbased_') ? new ParentBasedSampler({ root }) : root;
}

const getModelAttributes = (record: RequestRecord) => ({
  'http.response.status_code': record.status || undefined,
  'gen_ai.request.model': record.model,
  'gen_ai.usage.input_tokens': record.inputTokens === undefined ? undefined : getPromptTokens(record),
  'gen_ai.usage.cache_read.input_tokens': record.cacheReadTokens,
  'gen_ai.usage.output_tokens': record.outputTokens,
  'caveman.provider': record.provider,
  'caveman.principal': record.principal ?? OPERATOR_PRINCIPAL,
  'caveman.mode': record.mode,
  'caveman.saved_tokens': Math.round(record.savedNewTokens + record.savedOldTokens),
  'caveman.checkpoint': record.checkpoint?.cause,
});

function recordSpans(provider: TracerProvider, events: Services['events']): void {
  const tracer = provider.getTracer('caveman-ts', VERSION);
  const propagator = new W3CTraceContextPropagator();
  const modelRequests = new WeakSet<IncomingMessage>();

  function recordServerSpan(name: string, { headers }: IncomingMessage, isError: boolean, options: SpanOptions) {
    const parentContext = propagator.extract(ROOT_CONTEXT, { traceparent: headers.traceparent }, defaultTextMapGetter);
    const span = tracer.startSpan(name, { kind: SpanKind.SERVER, ...options }, parentContext);
    if (isError) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(Date.now());
    return span;
  }

  events.on('request', (record, addedDelayMs, request) => {
    modelRequests.add(request);
    const { at: startTime, status } = record;
    const options = { startTime, attributes: getModelAttributes(record) };
    const span = recordServerSpan('model request', request, status === 0 || status >= 500, options);
    tracer.startSpan('compress', { startTime }, trace.setSpan(ROOT_CONTEXT, span)).end(startTime + addedDelayMs);
  });
  events.on('responseSent', ({ route, status, durationMs }, request) => {
    if (UNTRACED_ROUTES.has(route) || modelRequests.has(request)) return;
    recordServerSpan(`${request.method} ${route}`, request, status >= 500, {
      startTime: Date.now() - durationMs,
      attributes: {
        'http.request.method': request.method,
        'http.response.status_code': status,
        'caveman.route': route,
      },
    });
  });
}

/**
 * Disposing of the result exports the remaining spans. An unsupported configuration causes a warning and no tracing,
 * because the variables may be meant for another program.
 */
export function startTracing({ settings: { env }, events }: Services): AsyncDisposable | undefined {
  const emitWarning = (message: string) => void events.emit('warning', 'tracing', message);
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
  const [Exporter, sampler] = [EXPORTERS.get(protocol.trim().toLowerCase()), createSampler(env)];
  // The exporter would replace an invalid endpoint with its default one.
  const endpoint = URL.parse(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT || '');
  if (!/^https?:$/.test(endpoint?.protocol ?? ''))
    return emitWarning('Tracing is off. The OTLP endpoint must be a URL that starts with http:// or https://.');
  if (!Exporter) return emitWarning('Tracing is off. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.');
  if (!sampler) {
    return emitWarning(
      'Tracing is off. Set OTEL_TRACES_SAMPLER to always_on, always_off or traceidratio, optionally prefixed with parentbased_, and OTEL_TRACES_SAMPLER_ARG to a ratio from 0 to 1.',
    );
  }

  const reportExportFailure = (error: unknown) =>
    emitWarning(
      `Failed to export spans to ${endpoint?.host} (${getErrorCode(error) ?? 'no error code'}). Check the collector.`,
    );
  setGlobalErrorHandler(reportExportFailure);
  const provider = new TracerProvider({
    sampler,
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'caveman-proxy', 'service.version': VERSION }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanLimits: { attributeValueLengthLimit: MAX_ATTRIBUTE_CHARS },
    spanProcessors: [new BatchSpanProcessor({ exporter: new Exporter() })],
  });
  recordSpans(provider, events);
  return { [Symbol.asyncDispose]: () => provider.shutdown().catch(reportExportFailure) };
}
