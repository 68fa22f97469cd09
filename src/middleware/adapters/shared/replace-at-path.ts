export type PropertyPath = readonly (string | number)[];

/**
 * Returns a copy of `value` with `replacement` at `path`. Only the objects along `path` are copied, and each keeps its
 * prototype.
 */
export function replaceAtPath<Value>(value: Value, path: PropertyPath, replacement: unknown, depth = 0): Value {
  const key = path[depth];
  if (key === undefined) return replacement as Value;
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string | number, unknown>;
  copy[key] = replaceAtPath(copy[key], path, replacement, depth + 1);
  const prototype = Object.getPrototypeOf(value);
  return (prototype === Object.getPrototypeOf(copy) ? copy : Object.setPrototypeOf(copy, prototype)) as Value;
}
