// Extracts log templates by masking values, and words that vary among many otherwise identical lines.

/**
 * A word with a digit or a slash, or a quoted word. An unquoted value consists of ASCII characters, so that it does not
 * extend over a message in a script without spaces.
 */
const VALUE =
  /(?<![!#-&*+\--<>-Z\\^_a-~])[!#-&*+\-.:-<>-Z\\^_a-~]*[\d/][!#-&*+\--<>-Z\\^_a-~]*|'[^\s']{1,60}'|"[^\s"]{1,60}"(?!:)|`[^\s`]{1,60}`|‘[^\s’]{1,60}’/g;
/** The number of templates that must differ at the same word positions before those positions are masked. */
const MIN_VARIANTS = 5;
const MAX_VARYING_RATIO = 0.34;

function mergeVariants(templates: Set<string>): Map<string, string> {
  const tokenizedTemplates = Array.from(templates, (template) => [template, template.split(' ')] as const);
  const wordCounts = new Map<string, number>();
  for (const [, words] of tokenizedTemplates)
    for (const word of words) wordCounts.set(word, (wordCounts.get(word) ?? 0) + 1);
  const variants = Map.groupBy(tokenizedTemplates, ([template, words]) => {
    const generalized = words.map((word) => ((wordCounts.get(word) as number) < MIN_VARIANTS ? '' : word));
    const varyingCount = generalized.filter((word) => word === '').length;
    return varyingCount <= words.length * MAX_VARYING_RATIO ? generalized.join(' ') : template;
  });
  const merged = new Map<string, string>();
  for (const [generalized, members] of variants) {
    if (members.length >= MIN_VARIANTS) for (const [template] of members) merged.set(template, generalized);
  }
  return merged;
}

/** Returns the template of each line. */
export function extractLogTemplates(lines: string[]): string[] {
  const templates = lines
    .join('\n')
    .replace(VALUE, '0')
    .replace(/[ \t]{2,}|\t/g, ' ')
    .split('\n');
  const merged = mergeVariants(new Set(templates));
  return merged.size > 0 ? templates.map((template) => merged.get(template) ?? template) : templates;
}
