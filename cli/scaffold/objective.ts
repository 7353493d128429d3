import type { Script } from './script.ts';

export interface GuessedObjective {
  metric: string;
  mode: 'min' | 'max';
  /** Whether the name says that it is a score, and which way is better. */
  isSure: boolean;
  /** For a command that prints its scores as `name: value`, which is not read without a pattern. */
  pattern?: string;
}

const LOWER_IS_BETTER = /loss|err|mse|mae|perplexity|ppl|cost/i;
const HIGHER_IS_BETTER = /acc|auc|f1|score|reward|precision|recall|bleu|r2/i;
const HELD_OUT = /val|test|dev/i;
/** Includes the words for a diverged value, which would otherwise look like no result. */
const NUMBER = String.raw`[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|(?:nan|NaN|inf|Infinity)\b)`;

/** The most likely objective among the names that a script returns or prints. */
export function guessObjective(text: string, script: Script): GuessedObjective | undefined {
  if (script.known) return { metric: script.known.metric, mode: 'min', isSure: true };
  const found = script.form === 'command' ? printedNames(text) : returnedNames(text);
  const rank = ({ metric }: { metric: string }): number =>
    (LOWER_IS_BETTER.test(metric) || HIGHER_IS_BETTER.test(metric) ? 2 : 0) + (HELD_OUT.test(metric) ? 1 : 0);
  const [best] = found
    .filter(({ metric }) => !/^(epoch|step|iter(ation)?|done|checkpoint)$/i.test(metric))
    .sort((a, b) => rank(b) - rank(a));
  if (!best) return undefined;
  const names = new Set(found.flatMap((it) => (it.hasColon && (it === best || rank(it) >= 2) ? [it.metric] : [])));
  return {
    metric: best.metric,
    pattern: names.size > 0 ? `(?<name>${[...names].join('|')}):\\s*(?<value>${NUMBER})` : undefined,
    mode: LOWER_IS_BETTER.test(best.metric) || !HIGHER_IS_BETTER.test(best.metric) ? 'min' : 'max',
    isSure: rank(best) >= 2,
  };
}

interface Found {
  metric: string;
  hasColon?: boolean;
}

function keysIn(members: string): Found[] {
  const keys = members.matchAll(/(?:^|,)\s*(?:["']([^"'\n]+)["']\s*:|([A-Za-z_]\w*)\s*(?=[:,=]|$))/g);
  return [...keys].map(([, quoted, plain]) => ({ metric: quoted ?? plain ?? '' }));
}

function returnedNames(text: string): Found[] {
  const results = text.matchAll(
    /(?:\breturn|\breport\(|\bmetrics\s*=|=>\s*\()\s*(?:\{([^{}]*)|dict\(([^()]*))|\breport\((\w+=[^()]*)/g,
  );
  return [...results].flatMap(([, ...members]) => keysIn(members.join('').replace(/\([^()]*\)/g, '')));
}

function printedNames(text: string): Found[] {
  const lines = [...text.matchAll(/(?:\bprint|\becho|\bprintf|console\.log|\.info|\.write)\b(\(\s*\n)?.*/g)].map(
    ([line]) => line,
  );
  return lines.flatMap((line) => [
    ...[...line.matchAll(/([A-Za-z][\w/-]*) ?= ?(?:\$|\{|%|["'`]\s*[,+])/g)].map(([, metric = '']) => ({ metric })),
    ...keysIn(line.match(/\(\s*\{([^{}]*)/)?.[1] ?? ''),
    ...[
      ...line.matchAll(/(?<!\\)((?:\b(?:val\w*|test|train\w*|dev) )?[A-Za-z][\w/-]*): *(?:\$|\{|%|["'`]\s*[,+])/gi),
    ].map(([, metric = '']) => ({ metric, hasColon: true })),
  ]);
}
