import type { Assignment } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import { type Metrics, numberOf } from './flatten.ts';
import { isRounded } from './hosts/index.ts';

/** A value that went through a 32-bit float still counts as the same value. */
const TOLERANCE = 1e-6;
const AFTER_LOADING =
  'Loading an optimizer restores its old settings: apply the config after loading, or set trainable.reconfigure to AfterLoad.';
const NOT_PASSED = "Check that the command's arguments pass it, and that the script uses it.";

/** Warns when a trial reports a metric that is named like one of its parameters, with another value. */
export class ParameterChecker {
  readonly #runner: RunnerContext;
  readonly #assignment: Assignment;
  /** The numeric parameters that are still in question. */
  readonly #unchecked: Map<string, number>;
  /** What a command has reported for them, the same each time. */
  readonly #constant = new Map<string, number>();

  constructor(runner: RunnerContext, assignment: Assignment) {
    this.#runner = runner;
    this.#assignment = assignment;
    this.#unchecked = new Map(Object.entries(assignment.parameters).filter(([, value]) => typeof value === 'number'));
  }

  onResult(metrics: Metrics): void {
    const isCommand = this.#runner.settings.trainable.command !== undefined;
    for (const [parameter, given] of this.#unchecked) {
      const reported = numberOf(metrics[parameter]);
      if (reported === undefined) continue;
      const isSame =
        Math.abs(reported - given) <= TOLERANCE * Math.abs(given) || (isCommand && isRounded(reported, given));
      // A log shows the learning rate as it is scheduled. With no donor's optimizer, only one that never moves is suspect.
      if (!isSame && isCommand && !this.#assignment.restore) {
        if ((this.#constant.get(parameter) ?? reported) === reported) this.#constant.set(parameter, reported);
        else this.#unchecked.delete(parameter);
        continue;
      }
      this.#unchecked.delete(parameter);
      if (!isSame) this.#warn(parameter, reported, given, AFTER_LOADING);
    }
  }

  onCompleted(): void {
    for (const [parameter, reported] of this.#constant) {
      const given = this.#unchecked.get(parameter);
      if (given !== undefined) this.#warn(parameter, reported, given, NOT_PASSED);
    }
  }

  #warn(parameter: string, reported: number, given: number, advice: string): void {
    const { trial, name } = this.#assignment;
    const message = `${name} reports ${parameter} = ${reported}, but that parameter is ${given}. ${advice}`;
    this.#runner.notifier.warn({ trial, reason: 'ParameterMismatch', message }, parameter);
  }
}
