import type { Json, Values } from '../../api/parameter.ts';
import type { Observation } from '../contract.ts';
import { TypedList } from '../numerics/typed-list.ts';
import { Dictionary } from './dictionary.ts';

/**
 * An observation as numbers, and empty for a deleted trial. After the header come:
 * 1. the objectives' values;
 * 2. the value at each rung;
 * 3. the iteration of each rung, unless they are evenly spaced;
 * 4. for each of the `names`, the parameter's number, or its place in `choices`, or NaN when it is absent;
 * 5. a bit for each of those, which is set for a place in `choices`.
 */
export type PackedTrial = Float64Array;

const [STATE, VALUE_COUNT, RUNG_COUNT, FIRST_RUNG, RUNG_SPACING, PARAMETER_COUNT, PACE, HEADER] = [
  0, 1, 2, 3, 4, 5, 6, 7,
];
const STATES = ['running', 'complete', 'stopped', 'failed'] as const;
const PAGE_TRIALS = 1024;

interface Page {
  cells: TypedList<Float64Array>;
  /** Where each trial starts in `cells`, and where the last one ends. */
  starts: Int32Array;
}

export interface RungValue {
  iteration: number;
  value: number;
}

/** A trial that was stopped before any rung counts with its latest value. */
function usableRungs({ state, rungs = [], values, iteration }: Observation): RungValue[] {
  if (state === 'failed') return [];
  const finite = rungs.filter(({ value }) => Number.isFinite(value));
  const latest = values?.[0];
  return finite.length === 0 && state === 'stopped' && latest !== undefined ? [{ iteration, value: latest }] : finite;
}

export function stateOf(packed: PackedTrial): Observation['state'] {
  return STATES[packed[STATE] as number] as Observation['state'];
}

/** NaN if it is not known. */
export function paceOf(packed: PackedTrial): number {
  return packed[PACE] as number;
}

export function valuesOf(packed: PackedTrial): Float64Array {
  return packed.subarray(HEADER, HEADER + (packed[VALUE_COUNT] as number));
}

export function rungsOf(packed: PackedTrial): RungValue[] {
  const [first, count] = [HEADER + (packed[VALUE_COUNT] as number), packed[RUNG_COUNT] as number];
  const [firstRung, spacing] = [packed[FIRST_RUNG] as number, packed[RUNG_SPACING] as number];
  const rungs: RungValue[] = [];
  for (let i = 0; i < count; i++) {
    const iteration = spacing ? firstRung + i * spacing : (packed[first + count + i] as number);
    rungs.push({ iteration, value: packed[first + i] as number });
  }
  return rungs;
}

/** Parts 4 and 5. */
export function parameterCellsOf(packed: PackedTrial): Float64Array {
  const rungCells = (packed[RUNG_COUNT] as number) * (packed[RUNG_SPACING] ? 1 : 2);
  return packed.subarray(HEADER + (packed[VALUE_COUNT] as number) + rungCells);
}

export function sameCells(a: Float64Array, b: Float64Array): boolean {
  return a.length === b.length && a.every((cell, i) => Object.is(cell, b[i]));
}

/** Observations by trial number. One with 30 parameters and 32 rungs takes about 600 bytes. */
export class PackedTrials {
  readonly names = new Dictionary();
  /** The JSON of each parameter value that is not a number. */
  readonly choices = new Dictionary();
  readonly #pages: (Page | undefined)[] = [];

  pack(observation: Observation | null): PackedTrial {
    if (!observation) return new Float64Array(0);
    const { state, values = [], parameters, pace = Number.NaN } = observation;
    const rungs = usableRungs(observation);
    const first = rungs[0]?.iteration ?? 0;
    const gap = (rungs[1]?.iteration ?? first + 1) - first;
    const spacing = rungs.every(({ iteration }, i) => iteration === first + i * gap) ? gap : 0;
    const columns: number[] = [];
    const bits: number[] = [];
    for (const [name, value] of Object.entries(parameters)) {
      if (value === undefined) continue;
      const column = this.names.add(name);
      while (columns.length <= column) columns.push(Number.NaN);
      while (bits.length <= column >> 5) bits.push(0);
      columns[column] = typeof value === 'number' ? value : this.choices.add(JSON.stringify(value));
      if (typeof value !== 'number') bits[column >> 5] = (bits[column >> 5] as number) | (1 << (column & 31));
    }
    const cells = [STATES.indexOf(state), values.length, rungs.length, first, spacing, columns.length, pace, ...values];
    for (const { value } of rungs) cells.push(value);
    if (!spacing) for (const { iteration } of rungs) cells.push(iteration);
    return new Float64Array(cells.concat(columns, bits));
  }

  /** Shares the store's memory, and is valid until the next `set`. */
  get(trial: number): PackedTrial {
    const page = this.#pages[Math.floor(trial / PAGE_TRIALS)];
    const slot = trial % PAGE_TRIALS;
    return page?.cells.view(page.starts[slot], page.starts[slot + 1]) ?? new Float64Array(0);
  }

  set(trial: number, packed: PackedTrial): void {
    const [number, slot] = [Math.floor(trial / PAGE_TRIALS), trial % PAGE_TRIALS];
    this.#pages[number] ??= { cells: new TypedList(Float64Array), starts: new Int32Array(PAGE_TRIALS + 1) };
    const { cells, starts } = this.#pages[number];
    const [from, to] = [starts[slot] as number, starts[slot + 1] as number];
    cells.splice(from, to, packed);
    for (let i = slot + 1; i <= PAGE_TRIALS; i++) starts[i] = (starts[i] as number) + packed.length - (to - from);
  }

  /** The numbers of the stored trials, rising. */
  *trials(): Iterable<number> {
    for (const [number, page] of this.#pages.entries()) {
      for (let slot = 0; page && slot < PAGE_TRIALS; slot++) {
        if (page.starts[slot] !== page.starts[slot + 1]) yield number * PAGE_TRIALS + slot;
      }
    }
  }

  parameters(trial: number): Values {
    const packed = this.get(trial);
    const [cells, count] = [parameterCellsOf(packed), packed[PARAMETER_COUNT] as number];
    const entries: [string, Json][] = [];
    for (let column = 0; column < count; column++) {
      const cell = cells[column] as number;
      const isChoice = ((cells[count + (column >> 5)] as number) >> (column & 31)) & 1;
      if (Number.isNaN(cell)) continue;
      entries.push([this.names.at(column), isChoice ? JSON.parse(this.choices.at(cell)) : cell]);
    }
    return Object.fromEntries(entries);
  }
}
