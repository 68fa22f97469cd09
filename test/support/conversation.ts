// Builders for Anthropic requests and for compressible tool output.
export const RETRIEVE_TOOL = 'mcp__caveman__caveman_retrieve';

export const createCallId = () => `toolu_${crypto.randomUUID().replaceAll('-', '')}`;

export const findHandle = (text) => /ccr_[0-9a-z]{8,}/.exec(text)?.[0];

/** Returns a log of `lineCount` lines with one ERROR line in the middle. Each `seed` produces different text. */
export const createNoisyLog = (seed = 0, lineCount = 600) =>
  Array.from({ length: lineCount }, (_, index) => {
    const time = new Date(Date.UTC(2027, 0, 1 + seed, 0, 0, index)).toISOString();
    return index === lineCount >> 1
      ? `${time} ERROR payment ${seed} failed: connection refused by ledger`
      : `${time} INFO served request ${seed * 100_000 + index} in ${20 + (index % 7)} ms`;
  }).join('\n');

/** Returns source code with `functionCount` distinct functions. */
export const createSourceFile = (name = 'total', functionCount = 60) =>
  Array.from({ length: functionCount }, (_, index) => [
    `export function ${name}${index}(items: Item[]): number {`,
    `  return items.reduce((sum, item) => sum + item.${name} * ${index}, 0);`,
    '}',
  ])
    .flat()
    .join('\n');

export const addLineNumbers = (text, firstLineNumber = 1) =>
  text
    .split('\n')
    .map((line, index) => `${String(firstLineNumber + index).padStart(6)}\t${line}`)
    .join('\n');

/** Returns two messages: a tool call, and its result with `output` as content. */
export function createToolExchange(
  output,
  { id = createCallId(), name = 'Bash', input = { command: `./run ${id}` }, ...extra } = {},
) {
  return [
    { role: 'assistant', content: [{ type: 'tool_use', id, name, input }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: output, ...extra }] },
  ];
}

export const createAnthropicRequest = (messages, { tools = ['Bash', 'Read', RETRIEVE_TOOL], ...extra } = {}) => ({
  model: 'claude-sonnet-4-5',
  max_tokens: 1024,
  system: [{ type: 'text', text: 'You are a coding agent.', cache_control: { type: 'ephemeral' } }],
  tools: tools.map((name) => ({ name, input_schema: { type: 'object' } })),
  messages: [{ role: 'user', content: 'Find out why the payment failed.' }, ...messages],
  ...extra,
});
