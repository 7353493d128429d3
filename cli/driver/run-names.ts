import { InputError } from '../files/input-error.ts';
import type { RunRequest } from './protocol.ts';

// A program may use one name again and again. Each of its runs gets a number, so no earlier result is overwritten.

/** A valid name for an Experiment. */
export function slug(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ['tune'];
  return words.join('-').slice(0, 48).replace(/-$/, '');
}

export function runName({ name, named }: Pick<RunRequest, 'name' | 'named'>, number: number): string {
  return named && number === 1 ? name : `${name}-run${number}`;
}

/** The numbers of the runs among `names`, highest first. */
export function runNumbers(series: Pick<RunRequest, 'name' | 'named'>, names: string[]): number[] {
  const numberOf = (name: string): number => (name === series.name ? 1 : Number(/-run(\d+)$/.exec(name)?.[1]));
  return names
    .filter((name) => numberOf(name) > 0 && name === runName(series, numberOf(name)))
    .map(numberOf)
    .sort((a, b) => b - a);
}

export interface EarlierRun {
  /** Undefined when no program started it. */
  identity?: string;
  /** A program has had its results. */
  collected: boolean;
}

/** The run to continue, or else the name for a new one. */
export function pickRun(
  request: Pick<RunRequest, 'name' | 'named' | 'mode' | 'identity'>,
  names: string[],
  read: (name: string) => EarlierRun,
): { name: string; exists: boolean } {
  const numbers = runNumbers(request, names);
  const isWanted = ({ identity, collected }: EarlierRun): boolean =>
    request.mode === 'start' ? identity === request.identity && !collected : identity !== undefined;
  const found = numbers.map((number) => runName(request, number)).find((name) => isWanted(read(name)));
  if (found) return { name: found, exists: true };
  if (request.mode !== 'start') throw new NoSuchRun(`there is no run named ${request.name} that a driver has started`);
  return { name: runName(request, (numbers[0] ?? 0) + 1), exists: false };
}

export class NoSuchRun extends InputError {}
