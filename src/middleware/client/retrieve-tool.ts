// The tool that returns an original to the model. Its description and pagination are identical to the proxy's.

import { RETRIEVE_TOOL_DESCRIPTION, RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { isRecord } from '../../util/is-record.ts';

export interface RetrieveInput {
  /** The handle in a marker. */
  handle: string;
  /** A 1-based line range, `FROM-TO`. */
  lines?: string;
  /** Search terms. Only the passages that match are returned. */
  query?: string;
  /** The 1-based page number. */
  page?: number;
}

export const RETRIEVE_DEFINITION = {
  name: RETRIEVE_TOOL_NAME as 'caveman_retrieve',
  description: RETRIEVE_TOOL_DESCRIPTION,
  parameters: {
    type: 'object' as const,
    properties: {
      handle: { type: 'string' },
      lines: { type: 'string' },
      query: { type: 'string' },
      page: { type: 'number' },
    },
    required: ['handle'],
  },
};

export interface RetrieveTool extends Readonly<typeof RETRIEVE_DEFINITION> {
  /**
   * `input` is the model's arguments, as an object or a JSON string. Never rejects: a failure resolves with `isError`
   * true and a message for the model.
   */
  execute(input: unknown): Promise<{ text: string; isError: boolean }>;
}

/** Coerces each field, because models send null for omitted fields, numbers as strings and strings as numbers. */
export function parseRetrieveInput(input: unknown): RetrieveInput {
  const { handle, lines, query, page } = isRecord(input) ? input : {};
  return {
    handle: String(handle ?? ''),
    lines: String(lines ?? ''),
    query: String(query ?? ''),
    page: Number(page) || 1,
  };
}
