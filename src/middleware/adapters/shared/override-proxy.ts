// Proxies a framework object without mutating it or copying its credentials and private state.

const targetsByWrapper = new WeakMap<object, object>();

/**
 * Records that `wrapper` wraps `target`, so that wrapping it again replaces the wrapper instead of nesting a second
 * one.
 */
export function registerWrapper<Wrapper extends object>(wrapper: Wrapper, target: object): Wrapper {
  targetsByWrapper.set(wrapper, target);
  return wrapper;
}

export const unwrapTarget = <Value>(value: Value): Value => (targetsByWrapper.get(value as object) as Value) ?? value;

/**
 * Returns a proxy of `target` in which `overrides` take precedence. Inherited methods are bound to `target`, as private
 * fields require.
 */
export function createOverrideProxy<Target extends object>(
  target: Target,
  overrides: Record<PropertyKey, unknown>,
): Target {
  // The Proxy target is an empty object, because a proxy may not report values that differ from those of a frozen
  // target.
  const proxy: Target & Record<PropertyKey, unknown> = new Proxy(Object.create(Object.getPrototypeOf(target)), {
    get(_, key) {
      if (Object.hasOwn(overrides, key)) return overrides[key];
      const value = Reflect.get(target, key);
      const isMethod = typeof value === 'function' && key !== 'constructor' && !Object.hasOwn(target, key);
      return isMethod ? value.bind(target) : value;
    },
    set: (_, key, value) => Reflect.set(Object.hasOwn(overrides, key) ? overrides : target, key, value),
    has: (_, key) => key in overrides || key in target,
    ownKeys: () => Reflect.ownKeys(target),
    getOwnPropertyDescriptor(_, key) {
      const descriptor = Reflect.getOwnPropertyDescriptor(target, key);
      return descriptor && { value: proxy[key], enumerable: descriptor.enumerable, writable: true, configurable: true };
    },
  });
  return registerWrapper(proxy, target);
}
