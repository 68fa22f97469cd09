// Reads an agent's options from its arguments, and appends caveman's. Arguments after `--` are never options.

const findOptionsEnd = (args: string[]) => (args.includes('--') ? args.indexOf('--') : args.length);

export const hasOption = (args: string[], ...names: string[]): boolean =>
  args.slice(0, findOptionsEnd(args)).some((arg) => names.includes(arg.replace(/=.*/s, '')));

/**
 * Returns the `values` of an option, written as `--name value` or `--name=value`, and the remaining arguments as
 * `rest`.
 */
export function extractOption(args: string[], ...names: string[]): { values: string[]; rest: string[] } {
  const [values, rest]: [string[], string[]] = [[], []];
  const end = findOptionsEnd(args);
  const options = args.slice(0, end).values();
  for (const arg of options) {
    const inlineName = names.find((name) => arg.startsWith(`${name}=`));
    const value = inlineName
      ? arg.slice(inlineName.length + 1)
      : names.includes(arg)
        ? options.next().value
        : undefined;
    if (value === undefined) rest.push(arg);
    else values.push(value);
  }
  return { values, rest: [...rest, ...args.slice(end)] };
}

export const appendOptions = (args: string[], options: string[]): string[] =>
  args.toSpliced(findOptionsEnd(args), 0, ...options);
