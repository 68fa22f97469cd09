// Validates middleware request bodies. Unknown fields are ignored, unless they differ from a known field only in case.
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { isRecord } from '../../util/is-record.ts';
import { type OptimizeRequest, type RetrieveRequest, SCOPED_HANDLE_PATTERN, TOKEN_PATTERN } from '../protocol.ts';
import { MAX_MANIFEST_ITEMS, MAX_SEGMENTS } from './capabilities.ts';
import { createProtocolError } from './protocol-error.ts';

const MAX_ENTRIES = 4 * MAX_SEGMENTS;

function createObjectSchema<Shape extends z.ZodRawShape>(shape: Shape) {
  const hasWrongCase = (key: string) => !Object.hasOwn(shape, key) && Object.hasOwn(shape, key.toLowerCase());
  return z
    .looseObject(shape)
    .refine((value) => !Object.keys(value).some(hasWrongCase), 'a key has the wrong letter case');
}

/** Checks the length first, so an array longer than `maxItems` is rejected without validating its items. */
const createArraySchema = <Item extends z.ZodType>(item: Item, maxItems: number) =>
  z
    .custom<unknown[]>((value) => !(Array.isArray(value) && value.length > maxItems), { params: { most: maxItems } })
    .pipe(z.array(item));

const tokenSchema = z.string().regex(TOKEN_PATTERN);
const labelSchema = z.string().max(512);
const hashSchema = z.string().regex(/^[0-9a-f]{64}$/);
const countSchema = z.int().min(0);
const scopeSchema = createObjectSchema({
  namespace: tokenSchema,
  session_id: tokenSchema,
  branch_id: tokenSchema,
  cache_epoch: tokenSchema,
});

const replacementSchema = createObjectSchema({
  text: z.string(),
  transform_id: tokenSchema,
  recovery_handle: z.string().regex(SCOPED_HANDLE_PATTERN).optional(),
  leans: createArraySchema(z.string().regex(/^[!-~]{1,2000}$/), MAX_ENTRIES).optional(),
  tokens_before: countSchema,
  tokens_after: countSchema,
});

const entrySchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['user', 'assistant']), text: z.string() }),
  z.object({ kind: z.literal('call'), id: z.string(), name: z.string(), input: z.unknown() }),
  z.object({ kind: z.literal('horizon'), id: tokenSchema.optional() }),
  z.object({
    kind: z.literal('result'),
    call_id: z.string(),
    segment_id: labelSchema,
    shown: z.union([z.enum(['whole', 'unconfirmed']), replacementSchema]).optional(),
  }),
]);

const segmentSchema = createObjectSchema({
  id: labelSchema.min(1),
  source_id: labelSchema.min(1),
  kind: z.enum(['tool_result', 'artifact']),
  cache_region: tokenSchema,
  content: z.string().optional(),
  sha256: hashSchema,
  protected: z.boolean(),
  opaque: z.boolean(),
});

export const optimizeBodySchema: z.ZodType<OptimizeRequest> = createObjectSchema({
  request_id: tokenSchema,
  logical_call_id: tokenSchema,
  attempt_id: tokenSchema,
  idempotency_key: tokenSchema,
  scope: scopeSchema,
  sequence: countSchema,
  adapter: createObjectSchema({
    id: labelSchema.min(1),
    version: labelSchema,
    framework_version: labelSchema,
    serialization_revision: labelSchema,
  }),
  model: createObjectSchema({ provider: labelSchema, id: labelSchema, protocol: labelSchema }).nullable(),
  mode: z.enum(['record', 'compress']),
  policy: createObjectSchema({ revision: labelSchema, transforms: createArraySchema(labelSchema, MAX_SEGMENTS) }),
  context_manifest: createArraySchema(createObjectSchema({ id: labelSchema, sha256: hashSchema }), MAX_MANIFEST_ITEMS),
  recovery_binding: createObjectSchema({
    id: tokenSchema,
    kind: z.enum(['host_tool', 'source_reader']),
    tool_name: z.literal(RETRIEVE_TOOL_NAME),
    overhead_text: z.string(),
  }).nullable(),
  segments: createArraySchema(segmentSchema, MAX_SEGMENTS),
  conversation: createObjectSchema({
    base: tokenSchema.optional(),
    entries: createArraySchema(entrySchema, MAX_ENTRIES),
    retrieve: z.enum(['callable', 'blocked', 'absent']),
    forgetful: z.boolean().optional(),
    reopen: z.boolean().optional(),
    rebuild: z.boolean().optional(),
    strict: z.boolean().optional(),
  }).optional(),
});

export const retrieveBodySchema: z.ZodType<RetrieveRequest> = createObjectSchema({
  scope: scopeSchema,
  handle: labelSchema,
  offset: z.int().nullish(),
  limit: z.int().nullish(),
  query: z.string().max(4096).nullish(),
  metered: z.boolean().optional(),
});

export const receiptBodySchema = createObjectSchema({
  scope: scopeSchema,
  logical_call_id: tokenSchema,
  attempt_id: tokenSchema,
  event_kind: z.enum(['dispatch_intent', 'completed', 'failed', 'cancelled']),
  plan_id: labelSchema.nullish(),
  provider_request_sha256: hashSchema.nullish(),
  usage: createObjectSchema({
    provenance: z.literal('client_observed_sdk'),
    complete: z.boolean(),
    input_tokens: countSchema.nullish(),
    output_tokens: countSchema.nullish(),
    cache_read_tokens: countSchema.nullish(),
    cache_write_tokens: countSchema.nullish(),
    reasoning_tokens: countSchema.nullish(),
  }).nullish(),
});

export type ReceiptRequest = z.infer<typeof receiptBodySchema>;

export const deleteBodySchema = createObjectSchema({ scope: scopeSchema, all_branches: z.boolean().optional() });

const envelopeSchema = createObjectSchema({ schema_version: z.int() });

function validateSchema<Body>(schema: z.ZodType<Body>, value: unknown): Body {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (!issue) return data as Body;
  const field = issue.path.join('.') || 'the body';
  const maxItems = issue.code === 'custom' && issue.params?.most;
  throw maxItems
    ? createProtocolError('payload_limit', `${field}: more than ${maxItems} items`)
    : createProtocolError('invalid_request', `${field}: ${issue.message}`);
}

export function parseBody<Body>(schema: z.ZodType<Body>, bytes: Buffer): Body {
  let value: unknown;
  try {
    value = isUtf8(bytes) && JSON.parse(bytes.toString());
  } catch {
    // The JSON.parse error message would quote the body.
  }
  if (!isRecord(value)) throw createProtocolError('invalid_request', 'the body must be one JSON object');
  if (validateSchema(envelopeSchema, value).schema_version !== 1)
    throw createProtocolError('unsupported_version', 'schema_version must be 1');
  return validateSchema(schema, value);
}
