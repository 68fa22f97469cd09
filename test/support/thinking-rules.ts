// Claude's rules for a request's history, as its documentation states them: thinking is bound to everything before it,
// a run of thinking blocks has no gaps, and cache breakpoints are limited in number and order.
import { hash, randomUUID } from 'node:crypto';

const MAX_BREAKPOINTS = 4;
const SIGNATURE_CHARS_PER_TOKEN = 4;

const toBlocks = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
const omitBreakpoints = (key, value) => (key === 'cache_control' ? undefined : value);

/** Returns the error for the first violated rule, and what a reply's thinking would be bound to. */
function checkRequest({ tools, system, messages }) {
  // Claude Code's billing header is a system block that the API removes.
  const prompt = toBlocks(system).filter(({ text }) => !text.startsWith('x-anthropic-billing-header'));
  let [prefix, previousId, error] = [hash('sha1', JSON.stringify([tools, prompt], omitBreakpoints)), undefined];
  for (const [index, { role, content }] of messages.entries()) {
    if (toBlocks(content).length === 0 && role !== 'system') error ??= `messages.${index}: content must not be empty`;
    for (const block of toBlocks(content)) {
      if (block.type !== 'thinking') {
        prefix = hash('sha1', prefix + JSON.stringify(block, omitBreakpoints));
        continue;
      }
      const [id, boundPrefix, boundPreviousId] = block.signature.split('.');
      if (boundPrefix !== prefix || (previousId && boundPreviousId !== previousId))
        error ??= `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
      previousId = id;
    }
  }
  const ttls = [tools ?? [], toBlocks(system), ...messages.map(({ content }) => toBlocks(content))]
    .flat()
    .flatMap(({ cache_control }) => (cache_control ? (cache_control.ttl ?? '5m') : []));
  if (ttls.length > MAX_BREAKPOINTS)
    error ??= `A maximum of ${MAX_BREAKPOINTS} blocks with cache_control may be provided.`;
  if (ttls.join().includes('5m,1h')) error ??= "A ttl='1h' cache_control block must not come after a ttl='5m' one.";
  return { error, prefix, previousId };
}

export const findHistoryError = (request) => checkRequest(request).error;

/** Returns a thinking block of about `tokenCount` tokens that is bound to `request`. */
export function createBoundThinking(request, tokenCount = 100) {
  const { prefix, previousId } = checkRequest(request);
  const signature = `${randomUUID()}.${prefix}.${previousId}.`.padEnd(tokenCount * SIGNATURE_CHARS_PER_TOKEN, 'x');
  return { type: 'thinking', thinking: '', signature };
}
