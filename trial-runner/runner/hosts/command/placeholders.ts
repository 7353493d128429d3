import {
  FILTERS,
  isOptionOf,
  isPlaceholder,
  type Part,
  type Placeholder,
  parseArgument,
} from '../../../protocol/placeholders.ts';
import { lookUp, Numeral, readTree, type Tree, writeTree } from '../config.ts';
import { hydraValue } from './hydra-value.ts';

export interface PlaceholderValues {
  sharedDir: string;
  experimentName?: string;
  /** As `configText` gives it. */
  config?: string;
  trial?: { name: string; dir: string; seed: number; resumeFrom?: string };
}

/** Fills in placeholders in one pass, so a value is never expanded again. */
export function expandCommand(command: string[], values: PlaceholderValues): string[] {
  const valueFor = lookUpIn(values);
  const expanded: string[] = [];
  for (const [index, argument] of command.entries()) {
    const parts = parseArgument(argument, (name) => valueFor(name) !== undefined);
    const [first] = parts;
    const alone = parts.length === 1 && isPlaceholder(first) ? first : undefined;
    const texts = expandArgument(parts, valueFor);
    for (const text of texts ?? []) expanded.push(alone ? withoutNegativeExponent(text, valueFor(alone.name)) : text);
    // An option that lost its value would take the next argument for it.
    const lostValue = !texts && alone && alone.flag === undefined;
    if (lostValue && isOptionOf(command[index - 1] ?? '', alone.name)) expanded.pop();
  }
  return expanded;
}

function lookUpIn({ sharedDir, experimentName, config, trial }: PlaceholderValues): (name: string) => Tree | undefined {
  const tree = readTree(config ?? '{}');
  const reserved = new Map<string, Tree | undefined>([
    ['shared.dir', sharedDir],
    ['trial.name', trial?.name],
    ['trial.dir', trial?.dir],
    ['trial.seed', trial && new Numeral(String(trial.seed))],
    ['trial.resumeFrom', trial?.resumeFrom],
  ]);
  return (name) => {
    const value = reserved.has(name) ? reserved.get(name) : lookUp(tree, name);
    // This name was free in the first release, so a config that has it keeps its own value.
    return value === undefined && name === 'experiment.name' ? experimentName : value;
  };
}

/** The arguments that one written argument gives, or undefined when a placeholder in it has no value. */
function expandArgument(parts: Part[], valueFor: (name: string) => Tree | undefined): string[] | undefined {
  const isShellLine = parts.some((part) => typeof part === 'string' && /\s/.test(part));
  let texts = [''];
  for (const part of parts) {
    const filled = isPlaceholder(part) ? fill(part, valueFor(part.name)) : [part];
    if (!filled && isShellLine && isPlaceholder(part) && part.flag !== undefined) continue;
    if (!filled) return undefined;
    texts = texts.flatMap((start) => filled.map((text) => start + text));
  }
  return texts;
}

function fill({ filters, flag }: Placeholder, value: Tree | undefined): string[] | undefined {
  // After validation, an unknown filter is the end of an inactive parameter's name.
  if (value === undefined || !filters.every((filter) => FILTERS.some((known) => known === filter))) return undefined;
  if (flag !== undefined) return value === true ? [flag] : undefined;
  if (value === null && (filters.includes('optional') || filters.includes('spread'))) return undefined;
  if (filters.includes('spread')) return (Array.isArray(value) ? value : [value]).map(plainText);
  if (filters.includes('hydra')) return [hydraValue(value)];
  return [filters.includes('json') ? writeTree(value) : plainText(value)];
}

const plainText = (value: Tree): string => (typeof value === 'string' ? value : writeTree(value));

/** argparse takes `-1e-7` for an option, and `-0.0000001` for a number. A string stays as it was written. */
function withoutNegativeExponent(text: string, value: Tree | undefined): string {
  const [, whole, fraction = '', exponent] = /^-(\d)(?:\.(\d+))?e([-+]\d+)$/.exec(text) ?? [];
  if (whole === undefined || [value].flat().includes(text)) return text;
  const shift = Number(exponent);
  return shift < 0 ? `-0.${'0'.repeat(-shift - 1)}${whole}${fraction}` : `-${whole}${fraction.padEnd(shift, '0')}.0`;
}
