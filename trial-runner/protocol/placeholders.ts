// The grammar of `{{name|filter}}`, shared by the runner that fills placeholders in and the rules that check them.

/** `optional` combines with any other filter. The others say how a value is written, so one of them is the most. */
export const FILTERS = ['flag', 'optional', 'spread', 'hydra', 'json'] as const;

export interface Placeholder {
  name: string;
  /** In the order written, without `flag`'s text. Not checked against `FILTERS`. */
  filters: string[];
  /** What follows `flag:`. */
  flag?: string;
}

/** Literal text, or a placeholder. */
export type Part = string | Placeholder;

const PLACEHOLDER = /\\\{\{|\{\{([^{}]+)\}\}/g;
/** More filters than can be combined. It bounds the work on a text with very many bars. */
const MAX_FILTERS = 8;

/** `\{{` is a literal `{{`. A name may contain `|` or end in a space, so the longest known name is taken. */
export function parseArgument(text: string, isKnown: (name: string) => boolean): Part[] {
  const parts: Part[] = [];
  let end = 0;
  for (const { 0: whole, 1: inner, index } of text.matchAll(PLACEHOLDER)) {
    parts.push(text.slice(end, index), inner === undefined ? '{{' : parsePlaceholder(inner, isKnown));
    end = index + whole.length;
  }
  return [...parts, text.slice(end)].filter((part) => part !== '');
}

function parsePlaceholder(inner: string, isKnown: (name: string) => boolean): Placeholder {
  const pieces = inner.split('|');
  const written: string[] = [];
  let name = inner;
  while (!isKnown(name) && !isKnown(name.trim()) && pieces.length > 1 && written.length < MAX_FILTERS) {
    written.unshift(pieces.pop()?.trim() ?? '');
    name = pieces.join('|');
  }
  const flag = written.map((filter) => /^flag\s*:\s*(.*)$/s.exec(filter)?.[1]).find((text) => text !== undefined);
  const filters = written.map((filter) => (/^flag\s*:/.test(filter) ? 'flag' : filter));
  return { name: isKnown(name) ? name : name.trim(), filters, flag };
}

export const isPlaceholder = (part: Part | undefined): part is Placeholder => typeof part === 'object';

/** An option without its value, such as `--lr`. */
export const isBareOption = (argument: string): boolean => /^--?[A-Za-z][\w.-]*$/.test(argument);

/**
 * Whether `option` is named after the parameter, as `--weight-decay` is after `optimizer/weight_decay`. Any other
 * option before a placeholder may be a switch that has nothing to do with it.
 */
export function isOptionOf(option: string, name: string): boolean {
  const lastWord = (text: string): string => text.replace(/^.*[./]|[_-]/gs, '').toLowerCase();
  const letters = (text: string): string => text.replace(/[./_-]/g, '').toLowerCase();
  return isBareOption(option) && (lastWord(option) === lastWord(name) || letters(option) === letters(name));
}

/** Hydra's grammar has no quotes for the keys of a map, and only these characters. */
export const isHydraKey = (key: string): boolean => /^[\w/\\+.$%*@?|()[\]{}:=, \t-]+$/.test(key);
