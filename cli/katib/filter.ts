/** An escape, a character class, or the opening of a capturing group. */
const TOKEN = /\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\((?:\?P?<\w+>|(?!\?))/gs;
/** RE2 syntax that JavaScript would accept with another meaning. */
const ONLY_IN_GO = /^\\[pPQCa]$|\[:\^?\w+:\]|^\[\^?\]|^\[.*(?<!\\)\\[pP]/s;

/** Katib takes the first group of a Go expression as the name, and the second as the value. */
export function convertFilter(filter: string, refuse: (problem: string) => void): string {
  const names = ['name', 'value'];
  const [, flags, body = filter] = filter.match(/^\(\?([ims]+)\)(.*)$/s) ?? [];
  const pattern = body.replace(TOKEN, (token) => {
    if (ONLY_IN_GO.test(token)) refuse(`${token} is Go syntax that JavaScript lacks; list the characters`);
    if (!token.startsWith('(')) return { '\\A': '^', '\\z': '$' }[token] ?? token;
    return names.length > 0 ? `(?<${names.shift()}>` : '(?:';
  });
  if (names.length > 0) refuse('needs two groups: the name of the metric, then its value');
  return flags ? `(?${flags}:${pattern})` : pattern;
}

/** Any pattern turns off the looser built-in forms, such as the `accuracy: 0.9` of Keras's training bar. */
export const MATCHES_NOTHING = '^(?!)(?<name>)(?<value>)';

/**
 * What Katib reads without a filter, for one metric. It finds more than the built-in `name=value`: the `loss` in
 * `val/loss=0.5`, and a number before a unit. It leaves `12,345.6` to the built-in form, where Katib reads 12.
 */
export function defaultFilter(metric: string): string {
  if (!/^[\w|-]+$/.test(metric)) return MATCHES_NOTHING;
  const number = String.raw`[+-]?(?!\d+,\d)(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?`;
  return String.raw`(?<![\w|-])(?<name>${metric.replaceAll('|', '\\|')})\s*=\s*(?<value>${number})`;
}
