// An OpenCode plugin that runs hooks written for Claude Code's hook protocol. A failing hook has no effect,
// unless it blocks a prompt with exit code 2.
import { execFile } from 'node:child_process';
import { parseRecord } from '../../util/parse-record.ts';
import type { Hook, HookEvent } from '../install/integration.ts';

const BLOCKING_EXIT_CODE = 2;
const MAX_HOOK_OUTPUT_BYTES = 16 * 1024 * 1024;

export interface PluginSettings {
  node: string;
  hooks: Hook[];
  timeoutMs: number;
}

interface PluginInput {
  directory: string;
  client: { tui: { showToast(request: { body: { message: string; variant: 'error' } }): Promise<unknown> } };
}

interface HookOutput {
  additionalContext?: string;
  updatedToolOutput?: { output?: string };
}

interface MessagePart {
  id: string;
  type: string;
  sessionID: string;
  messageID: string;
  text?: string;
  synthetic?: boolean;
}

interface ToolCall {
  tool: string;
  sessionID: string;
  callID: string;
  args: unknown;
}

/** An MCP tool's result has `content` instead of `output`. */
interface ToolResult {
  output?: string;
  metadata?: { exit?: number };
}

const toClaudeEventName = (event: HookEvent) => event.replace(/(?:^|-)(\w)/g, (_, letter) => letter.toUpperCase());

function runHook({ node, timeoutMs }: PluginSettings, { event, args }: Hook, payload: object): Promise<HookOutput> {
  return new Promise<string>((resolve, reject) => {
    const options = { timeout: timeoutMs, maxBuffer: MAX_HOOK_OUTPUT_BYTES, windowsHide: true };
    const child = execFile(node, args, options, (error, stdout, stderr) =>
      error?.code === BLOCKING_EXIT_CODE && event === 'user-prompt-submit'
        ? reject(new Error(stderr.trim()))
        : resolve(error ? '' : stdout),
    );
    child.stdin?.on('error', () => {}).end(JSON.stringify(payload));
  }).then((stdout) => parseRecord(stdout)?.hookSpecificOutput ?? {});
}

/** The plugin files installed in users' config directories import this export by name. */
export const hooksPlugin =
  (settings: PluginSettings) =>
  async ({ directory, client }: PluginInput) => {
    const startedSessions = new Set<string>();
    const assistantTexts = new Map<string, string[]>();
    const pendingStopHooks = new Set<Promise<unknown>>();

    async function dispatchEvent(
      event: HookEvent,
      sessionId: string,
      fields: Record<string, unknown>,
    ): Promise<HookOutput> {
      const hook = settings.hooks.find((candidate) => candidate.event === event);
      if (!hook || (hook.shellOnly && fields.tool_name !== 'bash')) return {};
      return runHook(settings, hook, {
        session_id: sessionId,
        cwd: directory,
        hook_event_name: toClaudeEventName(event),
        ...fields,
      });
    }

    /** OpenCode replaces the message of a plugin's error with a generic one. */
    async function reportBlockedPrompt(error: Error): Promise<never> {
      console.error(error.message);
      await client.tui.showToast({ body: { message: error.message, variant: 'error' } });
      throw error;
    }

    return {
      async 'chat.message'({ sessionID }: { sessionID: string }, { parts }: { parts: MessagePart[] }) {
        const prompt = parts
          .flatMap(({ type, text, synthetic }) => (type === 'text' && !synthetic ? text : []))
          .join('\n');
        const isFirstMessage = !startedSessions.has(sessionID);
        startedSessions.add(sessionID);
        const hookOutputs = [
          isFirstMessage ? await dispatchEvent('session-start', sessionID, { source: 'startup' }) : {},
          await dispatchEvent('user-prompt-submit', sessionID, { prompt }).catch(reportBlockedPrompt),
        ];
        const text = hookOutputs.flatMap((hookOutput) => hookOutput.additionalContext || []).join('\n\n');
        const lastPart = parts.at(-1);
        // Parts are ordered by id, so this id sorts after the user's last part.
        if (text && lastPart) {
          parts.push({
            id: `${lastPart.id}h`,
            sessionID,
            messageID: lastPart.messageID,
            type: 'text',
            text,
            synthetic: true,
          });
        }
      },

      async 'tool.execute.after'({ tool, sessionID, callID, args }: ToolCall, result: ToolResult) {
        const { output, metadata } = result;
        if (typeof output !== 'string') return;
        const hookOutput = await dispatchEvent('post-tool-use', sessionID, {
          tool_name: tool,
          tool_input: args,
          tool_use_id: callID,
          tool_response: { output, exit_code: metadata?.exit },
        });
        const updated = hookOutput.updatedToolOutput?.output ?? output;
        result.output = hookOutput.additionalContext ? `${updated}\n\n${hookOutput.additionalContext}` : updated;
      },

      async 'experimental.text.complete'({ sessionID }: { sessionID: string }, { text }: { text: string }) {
        assistantTexts.set(sessionID, [...(assistantTexts.get(sessionID) ?? []), text]);
      },

      async event({ event }: { event: { type: string; properties: { sessionID: string } } }) {
        if (event.type !== 'session.idle') return;
        const { sessionID } = event.properties;
        const texts = assistantTexts.get(sessionID) ?? [];
        const stopHook = dispatchEvent('stop', sessionID, {
          last_assistant_message: texts.at(-1) ?? '',
          assistant_messages: texts.slice(0, -1),
        });
        assistantTexts.delete(sessionID);
        pendingStopHooks.add(stopHook);
        await stopHook;
        pendingStopHooks.delete(stopHook);
      },

      /** OpenCode does not wait for its event handlers before it exits. */
      dispose: () => Promise.all(pendingStopHooks),
    };
  };
