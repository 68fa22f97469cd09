// OpenCode has no global threshold: it compacts 20,000 tokens below each model's `limit.input`. The limits of all models
// would not fit in an environment variable, so it gets a temporary copy of its model catalog.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deepMerge, getRecordAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import type { Invocation, LaunchContext } from '../launcher.ts';
import { readCatalog } from './read-config.ts';

const MISSING_CATALOG_NOTICE =
  'OpenCode has not cached its model catalog yet, so the context limit applies only to the models in its config.';

/** Returns an overlay for `providers` with a lower `limit.input` for each model that accepts more than `contextLimit`. */
function createLimitOverlay(providers: JsonObject, contextLimit: number): JsonObject {
  const providerEntries = Object.keys(providers).flatMap((providerId) => {
    const modelEntries = Object.entries(getRecordAt(providers, providerId, 'models')).flatMap(([modelId, model]) => {
      const limit = getRecordAt(model, 'limit');
      const inputLimit = Number(limit.input ?? limit.context);
      return inputLimit > contextLimit ? [[modelId, { limit: { ...limit, input: contextLimit } }]] : [];
    });
    return modelEntries.length > 0 ? [[providerId, { models: Object.fromEntries(modelEntries) }]] : [];
  });
  return Object.fromEntries(providerEntries);
}

/** `configuredProviders` is `provider` in the user's config. The returned `providers` must be merged over it. */
export function planContextLimit(
  { contextLimit, createTempDirectory }: LaunchContext,
  invocation: Invocation,
  configuredProviders: JsonObject,
): { providers: JsonObject; env?: Environment; notice?: string } {
  if (!contextLimit) return { providers: {} };
  const [providers, catalog] = [createLimitOverlay(configuredProviders, contextLimit), readCatalog(invocation)];
  if (Object.keys(catalog).length === 0) return { providers, notice: MISSING_CATALOG_NOTICE };
  const catalogPath = join(createTempDirectory(), 'models.json');
  writeFileSync(catalogPath, JSON.stringify(deepMerge(catalog, createLimitOverlay(catalog, contextLimit))));
  return { providers, env: { OPENCODE_MODELS_PATH: catalogPath } };
}
