// The runtime's capabilities document and protocol limits.
import { hash } from 'node:crypto';
import { listProtectRules } from '../../config/protect-settings.ts';
import type { Settings } from '../../config/settings.ts';
import { FORMATS } from '../../engine/formats/index.ts';
import { VERSION } from '../../util/version.ts';
import { ALL_BRANCHES_FEATURE, CONVERSATION_FEATURE } from '../protocol.ts';

export const RUNTIME_BUILD = `caveman-ts-${VERSION}`;
export const TRANSFORM_VERSION = '1';
export const MAX_PAGE_BYTES = 256 * 1024;
export const MAX_RECEIPT_BYTES = 16 * 1024;
export const MAX_SEGMENTS = 16_384;
export const MAX_MANIFEST_ITEMS = 16_384;

export const computeSha256 = (data: string | Uint8Array): string => hash('sha256', data);

const formatTransformId = (name: string) => `caveman.engine.${name}.v1`;

/** The transform id of every lossless replacement, which needs no recovery handle. */
export const LOSSLESS_TRANSFORM_ID = formatTransformId('compact');
export const TRANSFORM_IDS = new Set([...FORMATS.map(({ name }) => formatTransformId(name)), LOSSLESS_TRANSFORM_ID]);
export const POLICY_REVISION = computeSha256([...TRANSFORM_IDS].join()).slice(0, 16);

export const getTransformId = (format: string): string =>
  formatTransformId(TRANSFORM_IDS.has(formatTransformId(format)) ? format : 'text');
export const getFormatName = (transformId: string): string => transformId.split('.')[2] ?? 'text';

export const getMiddlewareMode = ({ middlewareMode, mode }: Settings): 'record' | 'compress' =>
  (middlewareMode ?? mode) === 'record' ? 'record' : 'compress';

const transforms = [...TRANSFORM_IDS].map((id) => ({
  transform_id: id,
  implementation_version: TRANSFORM_VERSION,
  safety_classes: [id === LOSSLESS_TRANSFORM_ID ? 'S1' : 'S4'],
  deterministic: true,
  recovery: id === LOSSLESS_TRANSFORM_ID ? 'none' : 'exact_ccr',
  eligible_segment_kinds: ['tool_result', 'artifact'],
  requires_eval: false,
  not_smaller_fallback: 'original',
  provenance: { kind: 'native', source_manifest_sha256: null },
  conformance_digest: computeSha256(`${id} ${TRANSFORM_VERSION}`),
}));

export const getCapabilities = (settings: Settings, trustMode: string, requestsPerMinute?: number) => ({
  runtime_build: RUNTIME_BUILD,
  policy_revision: POLICY_REVISION,
  mode: getMiddlewareMode(settings),
  trust_mode: trustMode,
  persistent: true,
  recovery: true,
  retention_seconds: Math.min(settings.middlewareRetentionSeconds, settings.middlewareMaxRetentionSeconds),
  max_retention_seconds: settings.middlewareMaxRetentionSeconds,
  protocol: { min: 1, max: 1 },
  features: [
    'tolerant_reader',
    'revision_tolerant',
    'http_status_v2',
    'originals_lifecycle',
    CONVERSATION_FEATURE,
    ALL_BRANCHES_FEATURE,
  ],
  limits: {
    deadline_ms: settings.middlewareDeadlineMs,
    request_bytes: settings.middlewareRequestBytes,
    segment_bytes: settings.middlewareSegmentBytes,
    page_bytes: MAX_PAGE_BYTES,
    retrieve_deadline_ms: settings.middlewareRetrieveDeadlineMs,
    queue_depth: settings.middlewareQueueDepth,
    retrieve_queue_depth: settings.middlewareQueueDepth,
    max_segments: MAX_SEGMENTS,
    max_manifest_items: MAX_MANIFEST_ITEMS,
    receipt_bytes: MAX_RECEIPT_BYTES,
    quota_requests_per_minute: requestsPerMinute || undefined,
  },
  transforms,
  ...(listProtectRules(settings).length > 0 && {
    protect: { tools: settings.protectedTools, commands: settings.protectedCommands, paths: settings.protectedPaths },
  }),
});
