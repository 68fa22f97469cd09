// The allowlist of event fields. The sender and the receiver both drop every other field.
import { AGENT_NAMES } from '../agents/registry.ts';
import { isRecord } from '../util/is-record.ts';

export const INSTALL_ID_PATTERN = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

const createPatternValidator = (pattern: RegExp) => (value: unknown) =>
  typeof value === 'string' && pattern.test(value);
const createEnumValidator =
  (...allowedValues: string[]) =>
  (value: unknown) =>
    allowedValues.includes(value as string);
const isIdentifier = createPatternValidator(/^[a-z][a-z\d_-]{0,39}$/);
const isInteger = Number.isSafeInteger;

const FIELD_VALIDATORS = {
  event: createEnumValidator('command', 'session_start', 'mcp_tool'),
  timestamp: createPatternValidator(/^\d{4}-\d\d-\d\dT[\d:.]{8,12}Z$/),
  install_id: createPatternValidator(INSTALL_ID_PATTERN),
  cli_version: createPatternValidator(/^\d[\w.+-]{0,39}$/),
  os: isIdentifier,
  arch: isIdentifier,
  node_major: isInteger,
  account_state: createEnumValidator('signed_in', 'signed_out'),
  install_method: createEnumValidator('npm', 'npx', 'pnpm', 'bun', 'source'),
  timezone: createPatternValidator(/^[\w/+:-]{1,64}$/),
  locale: createPatternValidator(/^[\w-]{1,64}$/),
  command: isIdentifier,
  subcommand: isIdentifier,
  agent: createEnumValidator(...AGENT_NAMES),
  session_source: createEnumValidator('new', 'resumed'),
  tool: isIdentifier,
  duration_ms: isInteger,
  outcome: createEnumValidator('ok', 'error'),
  error_class: createEnumValidator('user', 'system', 'internal', 'exit_code'),
  measurement_basis: createEnumValidator('inferred'),
  measurement_mode: isIdentifier,
  tokens_processed: isInteger,
  tokens_after: isInteger,
  tokens_saved: isInteger,
  requests: isInteger,
  eligible_requests: isInteger,
  cache_bust_requests: isInteger,
  cache_read_tokens: isInteger,
  cache_write_tokens: isInteger,
};

export type EventFields = { [Name in keyof typeof FIELD_VALIDATORS]?: string | number };

export const pickValidFields = (input: Record<string, unknown>): EventFields =>
  Object.fromEntries(
    Object.entries(FIELD_VALIDATORS).flatMap(([name, isValid]) => (isValid(input[name]) ? [[name, input[name]]] : [])),
  );

/** Returns undefined if `body` is not a valid event. */
export function parseEvent(body: string): (EventFields & { install_id: string }) | undefined {
  try {
    const input: unknown = JSON.parse(body);
    const fields = isRecord(input) ? pickValidFields(input) : {};
    return fields.event && fields.install_id ? { ...fields, install_id: String(fields.install_id) } : undefined;
  } catch {
    return undefined;
  }
}
