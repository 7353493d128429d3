import type { Assignment } from '../protocol/orders.ts';
import { type Metrics, numberOf } from './flatten.ts';
import { Ending } from './outcomes.ts';
import type { Progress } from './progress.ts';
import { COUNTERS } from './stop-rules.ts';
import type { Worker } from './worker.ts';

const MAX_NAMES = 40;
/** Many trainables validate only now and then, so a few results without the objective are no cause for a warning. */
const RESULTS_BEFORE_WARNING = 25;
/** A value that went through a 32-bit float is still the same one. */
const TOLERANCE = 1e-6;

/** Watches one attempt's results for the mistakes that would otherwise pass in silence. */
export class Advice {
  readonly #worker: Worker;
  readonly #assignment: Assignment;
  readonly #unchecked: Map<string, number>;
  readonly #names = new Set<string>();
  /** The metrics that stop rules wait for and that no result has held. */
  readonly #awaited: Set<string>;
  /** The objectives after the first that no result has held. */
  readonly #further: Set<string>;
  #results = 0;

  constructor(worker: Worker, assignment: Assignment, values: Progress['values']) {
    this.#worker = worker;
    this.#assignment = assignment;
    this.#unchecked = new Map(Object.entries(assignment.parameters).filter(([, value]) => typeof value === 'number'));
    const { stop, objectives } = worker.settings;
    const named = stop.map(({ metric }) => metric);
    this.#awaited = new Set(named.filter((metric) => metric !== objectives[0]?.metric && !COUNTERS.includes(metric)));
    this.#further = new Set(objectives.flatMap(({ metric }, i) => (i > 0 && values[i] === null ? [metric] : [])));
  }

  observe(metrics: Metrics, hasObjective: boolean): void {
    const { trial, name } = this.#assignment;
    for (const [parameter, given] of this.#unchecked) {
      const reported = numberOf(metrics[parameter]);
      if (reported === undefined) continue;
      this.#unchecked.delete(parameter);
      if (Math.abs(reported - given) <= TOLERANCE * Math.abs(given)) continue;
      const message =
        `${name} reports ${parameter} = ${reported}, but that parameter is ${given}. A loaded optimizer brings back ` +
        'its old settings: apply the config after loading, or set trainable.reconfigure to AfterLoad.';
      this.#worker.warn({ trial, reason: 'ParameterMismatch', message }, parameter);
    }
    this.#results++;
    this.#watchStopRules(metrics);
    for (const metric of this.#further) if (numberOf(metrics[metric]) !== undefined) this.#further.delete(metric);
    if (this.#results === RESULTS_BEFORE_WARNING) this.warnOfFurtherObjectives();
    if (hasObjective) return;
    for (const metric in metrics) {
      if (this.#names.size >= MAX_NAMES) break;
      this.#names.add(
        numberOf(metrics[metric]) === undefined ? `${metric.slice(0, 64)} (no number)` : metric.slice(0, 64),
      );
    }
    if (this.#results !== RESULTS_BEFORE_WARNING) return;
    const message = `After ${RESULTS_BEFORE_WARNING} results of ${name}: ${this.objectiveMissing().message}`;
    this.#worker.warn({ trial, reason: 'ObjectiveMissing', message }, 'objective');
  }

  /** The first objective alone gives a trial its value, so the lack of another fails nothing. */
  warnOfFurtherObjectives(): void {
    const { trial, name } = this.#assignment;
    for (const metric of this.#results > 0 ? this.#further : []) {
      const message = `${name} has not reported the objective "${metric}", so the search and the Pareto front leave it out.`;
      this.#worker.warn({ trial, reason: 'ObjectiveMissing', message }, `objective ${metric}`);
    }
  }

  /** A misspelt rule may be all that was to end the trial. */
  #watchStopRules(metrics: Metrics): void {
    for (const metric of this.#awaited) {
      if (numberOf(metrics[metric]) !== undefined) this.#awaited.delete(metric);
      else if (this.#results === RESULTS_BEFORE_WARNING) {
        const message = `A stop rule waits for "${metric}", which ${RESULTS_BEFORE_WARNING} results in a row did not hold.`;
        this.#worker.warn({ trial: this.#assignment.trial, reason: 'StopMetricMissing', message });
      }
    }
  }

  objectiveMissing(): Ending {
    const objective = this.#worker.settings.objectives[0]?.metric;
    const reported = this.#names.size > 0 ? `It reported: ${[...this.#names].join(', ')}.` : 'It reported no metrics.';
    return new Ending('Broken', 'ObjectiveMissing', `The trainable never reported "${objective}". ${reported}`);
  }
}
