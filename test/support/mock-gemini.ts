// A scripted Gemini provider on loopback: the Gemini API, Vertex, and the Code Assist envelope.
import { createMockUsage, createOkReply, sendEvents, sendJson, startMockProvider } from './mock-provider.ts';

const LOGIN_RESPONSE = { currentTier: { id: 'standard-tier' }, cloudaicompanionProject: 'made-up-project' };

/** Returns the text of each tool result in `request`, keyed by call id, or by index if it has no id. */
export const getGeminiToolResults = (request) =>
  new Map(
    (request.request ?? request).contents
      .flatMap(({ parts }) => parts.flatMap((part) => part.functionResponse ?? []))
      .map(({ id, response }, position) => [
        id ?? position,
        response.output ?? response.content ?? response.error ?? JSON.stringify(response),
      ]),
  );

const toGeminiPart = ({ type, text, id, name, input }) =>
  type === 'text' ? { text } : { functionCall: { id, name, args: input }, thoughtSignature: 'bWFkZS11cA==' };

/**
 * `script` receives each parsed request without its envelope, and returns blocks: `{ type: 'text', text }` or `{ type:
 * 'tool_use', name, input }` with an optional `id`. Results without ids must belong to one conversation.
 */
export const startMockGemini = (script = createOkReply) =>
  startMockProvider(async (received, response, mock) => {
    const { path, url, json, body } = received;
    const action = /(?::|%3A)(\w+)$/.exec(path)?.[1] ?? '';
    if (action === 'countTokens') return sendJson(response, 200, { totalTokens: body.length >> 2 });
    const isEnveloped = path.includes('/v1internal');
    if (!/^(?:streamG|g)enerateContent$/.test(action)) {
      return isEnveloped ? sendJson(response, 200, LOGIN_RESPONSE) : sendJson(response, 404, { error: { code: 404 } });
    }
    const changedId = mock.findChangedResult(getGeminiToolResults(json));
    if (changedId !== undefined) {
      return sendJson(response, 400, { error: { code: 400, message: `the history changed at ${changedId}` } });
    }

    const parts = (await script(json.request ?? json, received)).map(toGeminiPart);
    const usage = createMockUsage(body.length, mock.extraCachedTokens);
    mock.usages.push(usage);
    const promptTokenCount = usage.input + usage.cached;
    const reply = {
      candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP', index: 0 }],
      usageMetadata: {
        promptTokenCount,
        cachedContentTokenCount: usage.cached,
        candidatesTokenCount: usage.output - 8,
        thoughtsTokenCount: 8,
        totalTokenCount: promptTokenCount + usage.output,
      },
    };
    const responseBody = isEnveloped ? { response: reply } : reply;
    if (action === 'generateContent') return sendJson(response, 200, responseBody);
    if (url.includes('alt=sse')) return sendEvents(response, [`data: ${JSON.stringify(responseBody)}`]);
    sendJson(response, 200, [responseBody]);
  });
