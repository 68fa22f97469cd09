// A step in which the model only retrieves does not count toward the application's step limit. At most
// `MAX_RETRIEVE_STEPS` per run are exempt, so every run still ends.
import { RETRIEVE_TOOL_NAME } from '../../../policy/marker.ts';
import { coerceObject, coerceObjectArray } from '../../../provider-api/api-format.ts';
import type { JsonObject } from '../../../util/is-record.ts';
import { registerWrapper, unwrapTarget } from './override-proxy.ts';

export const MAX_RETRIEVE_STEPS = 8;

export type StopCondition = (state: { steps: JsonObject[] }) => unknown;

const isRetrieveStep = (toolNames: unknown[]): boolean =>
  toolNames.length > 0 && toolNames.every((name) => name === RETRIEVE_TOOL_NAME);

/** `toolNamesByStep` has the names of the tools that the model called in each step of one run. */
export const countExemptSteps = (toolNamesByStep: unknown[][]): number =>
  Math.min(MAX_RETRIEVE_STEPS, toolNamesByStep.filter(isRetrieveStep).length);

/**
 * Returns a limit that grows during a run, for an SDK that reads its limit once and then compares it with its step
 * count before each step.
 */
export function createGrowingLimit(limit: number, getToolNamesByStep: () => unknown[][]) {
  const getLimit = () => limit + countExemptSteps(getToolNamesByStep());
  return { [Symbol.toPrimitive]: getLimit, toJSON: getLimit };
}

export const createStepCountCondition =
  (stepCount: number): StopCondition =>
  ({ steps }) =>
    steps.length >= stepCount;

/** Wraps the `stopWhen` of the AI SDK or Mastra, so that its conditions never receive an exempt step. */
export function wrapStopConditions(stopWhen: object): StopCondition {
  const nativeStopWhen = unwrapTarget(stopWhen);
  const conditions = [nativeStopWhen].flat() as StopCondition[];
  const getToolNames = ({ toolCalls }: JsonObject) =>
    coerceObjectArray(toolCalls).map((call) => call.toolName ?? coerceObject(call.payload).toolName);
  const shouldStop: StopCondition = async (state) => {
    const exemptSteps = state.steps.filter((step) => isRetrieveStep(getToolNames(step))).slice(0, MAX_RETRIEVE_STEPS);
    const steps = state.steps.filter((step) => !exemptSteps.includes(step));
    if (steps.at(-1) !== state.steps.at(-1)) return false;
    return (await Promise.all(conditions.map((condition) => condition({ ...state, steps })))).some(Boolean);
  };
  return registerWrapper(shouldStop, nativeStopWhen);
}
