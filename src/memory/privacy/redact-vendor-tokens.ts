import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { REDACTED } from './redacted.ts';

// With the comment filter, a "secretlint-disable" anywhere in the text would turn detection off.
const config = {
  rules: rules.filter(({ meta }) => !meta.id.endsWith('filter-comments')).map((rule) => ({ id: rule.meta.id, rule })),
};

/** Redacts the vendor-specific token formats that secretlint detects. */
export async function redactVendorTokens(content: string): Promise<string> {
  const source = { content, filePath: 'observation.txt', contentType: 'text' } as const;
  const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
  let redacted = '';
  let offset = 0;
  for (const [start, end] of messages.map(({ range }) => range).sort((a, b) => a[0] - b[0])) {
    if (start >= offset) redacted += content.slice(offset, start) + REDACTED;
    offset = Math.max(offset, end);
  }
  return redacted + content.slice(offset);
}
