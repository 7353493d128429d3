import type { Values } from '../../api/parameter.ts';
import type { Fit } from '../numerics/kernel-fit.ts';

/** Training, in the two units that a budget may have. The seconds are those of one slot. */
export interface Cost {
  iterations: number;
  seconds: number;
}

export function fits(cost: Cost, room: Cost): boolean {
  return cost.iterations <= room.iterations && cost.seconds <= room.seconds;
}

export function minus(a: Cost, b: Cost): Cost {
  return { iterations: a.iterations - b.iterations, seconds: a.seconds - b.seconds };
}

/** A trial that waits for a decision. */
export interface Candidate {
  trial: number;
  iteration: number;
  /** `leaving` has a slot and no checkpoint, so it can only continue now or stop. */
  place: 'paused' | 'inSlot' | 'leaving';
  /** What it would cost to train it to its end. */
  rest: Cost;
}

/** The kernel of the curve model, and the sum of iterations that had been trained when it was fitted. */
export interface KeptFit extends Fit {
  spent: number;
}

/** What one plan hands to the next, to save it work. */
export interface Memory {
  fit: KeptFit;
  /** The expected improvement for its cost of the last new configuration, as a logarithm. */
  newRate?: number;
}

/** What the engine knows, and the history does not. */
export interface Situation {
  candidates: Candidate[];
  /** The trials that are training, or are about to. */
  running: number[];
  /** How many slots are free, or have a candidate in them. */
  slots: number;
  /** What a new trial would cost to its end. Absent if no more may start. */
  newTrial?: Cost;
  /** The iterations of a whole trial, and the decision points below that. */
  length: number;
  rungs: number[];
  /** What is left of the budget once the running trials have ended. */
  spare: Cost;
  /** Whether trials are compared by the seconds that they cost, and not by the iterations. */
  countsSeconds: boolean;
  /** The seconds of a usual iteration, and of starting an attempt. */
  pace: number;
  restartSeconds: number;
  /** The iterations that have been trained, and the trials that have trained to their end. */
  spent: number;
  finished: number;
  /** The best of those. */
  bestFinished?: number;
  memory?: Memory;
}

/** Where the model expects a trial to end, in the objective's own unit. */
export interface Forecast {
  value: number;
  /** It ends between these nine times in ten. */
  range: [low: number, high: number];
  /** The best value of a finished trial, and the chance of beating that. */
  best?: { value: number; chance: number };
}

export interface Plan {
  continue: number[];
  /** The parameters of one new trial. */
  start?: Values;
  /** Every other candidate is paused. */
  stop: { trial: number; forecast: Forecast; why: 'hopeless' | 'tooCostly' | 'outranked' }[];
  memory?: Memory;
}
