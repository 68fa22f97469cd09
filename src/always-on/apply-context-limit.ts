import type { InstallContext } from '../agents/install/integration.ts';
import {
  type AppliedOverride,
  applyOverride,
  readSettingValue,
  revertOverride,
  type SettingOverride,
} from '../agents/install/setting-overrides.ts';
import { selectLowerLimit } from '../agents/select-lower-limit.ts';

/**
 * Reverts the context limits among `earlierOverrides`, then applies `override` unless the user's own threshold is
 * lower. Returns the applied override, if any.
 */
export function applyContextLimit(
  override: SettingOverride | undefined,
  earlierOverrides: AppliedOverride[],
  context: InstallContext,
): AppliedOverride[] {
  const earlierLimits = earlierOverrides.filter(({ isContextLimit }) => isContextLimit);
  const unchangedLimit = earlierLimits.find(
    (earlier) =>
      earlier.file === override?.file &&
      earlier.value === override.value &&
      readSettingValue(earlier, context) === earlier.value,
  );
  if (unchangedLimit) return earlierLimits;
  for (const earlier of earlierLimits) revertOverride(earlier, context);
  if (!override) return [];
  // In a shell that the agent started, the variable holds the earlier override.
  const shellValue = context.env[override.shadowedVariable ?? ''];
  const isInherited = earlierLimits.some(({ value }) => value === shellValue);
  const userLimit = readSettingValue(override, context) ?? (isInherited ? undefined : shellValue);
  const limit = Number(override.value);
  return selectLowerLimit(limit, userLimit) < limit
    ? []
    : [{ ...applyOverride(override, context), isContextLimit: true }];
}
