// Handles, the markers that contain them, and the tool that resolves them.

export const RETRIEVE_TOOL_NAME = 'caveman_retrieve';

export const RETRIEVE_TOOL_DESCRIPTION =
  'Get the exact original of a tool result marked [caveman: shortened]. Use it instead of rerunning. Narrow it with lines ("40-90") or query.';

/** Matches the tool name with any agent's prefix: `mcp__caveman__`, `mcp_caveman_`, `caveman_`. */
export const isRetrieveTool = (name: string): boolean => /(?:^|[^a-z\d])caveman_retrieve$/i.test(name);

export const HANDLE_PATTERN = /\b(?:ccr_[0-9a-z]{8,}|cmw_[0-9a-f]{48})\b/;

const BASE32_ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';

const HANDLE_CHARS = 14;

/** Formats a handle with 70 bits from the start of `bytes`. */
export const formatHandle = (bytes: Uint8Array): string =>
  `ccr_${Array.from(bytes.subarray(0, HANDLE_CHARS), (byte) => BASE32_ALPHABET[byte % 32]).join('')}`;

export const generateHandle = (): string => formatHandle(crypto.getRandomValues(new Uint8Array(HANDLE_CHARS)));

export const formatToolMarker = (handle: string): string =>
  `[caveman: shortened; exact original via ${RETRIEVE_TOOL_NAME} handle=${handle}]`;

export const formatCommandMarker = (handle: string): string =>
  `[caveman: shortened; for the exact original run: caveman retrieve ${handle}]`;
