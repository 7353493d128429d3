import type { Reason } from '../../reasons/table.ts';
import type { Outcome } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import { type Metrics, numberOf } from './flatten.ts';
import { outcomeOf } from './outcomes.ts';
import { ParameterChecker } from './parameter-checker.ts';
import type { Progress } from './progress.ts';
import { COUNTERS } from './stop-rules.ts';

const MAX_NAMES = 40;
/** Many trainables validate only now and then, so a few results without a metric do not deserve a warning. */
const RESULTS_BEFORE_WARNING = 25;

/** A metric that the spec names, and that no result has had yet. */
interface ExpectedMetric {
  metric: string;
  neededBy: 'stopRule' | 'objective';
}

/** Checks one attempt's results for mistakes that would otherwise go unnoticed. */
export class ResultChecker {
  readonly #runner: RunnerContext;
  readonly #assignment: Assignment;
  readonly #parameters: ParameterChecker;
  readonly #expected: Set<ExpectedMetric>;
  /** What was reported while the first objective was missing. */
  readonly #names = new Set<string>();
  #results = 0;

  constructor(runner: RunnerContext, assignment: Assignment, values: Progress['values']) {
    this.#runner = runner;
    this.#assignment = assignment;
    this.#parameters = new ParameterChecker(runner, assignment);
    const { stop, objectives } = runner.settings;
    const ofRules = stop.filter(({ metric }) => metric !== objectives[0]?.metric && !COUNTERS.includes(metric));
    const ofObjectives = objectives.filter((_, index) => index > 0 && values[index] === null);
    this.#expected = new Set([
      ...ofRules.map(({ metric }): ExpectedMetric => ({ metric, neededBy: 'stopRule' })),
      ...ofObjectives.map(({ metric }): ExpectedMetric => ({ metric, neededBy: 'objective' })),
    ]);
  }

  onResult(metrics: Metrics, hasObjective: boolean): void {
    this.#results++;
    this.#parameters.onResult(metrics);
    for (const expected of this.#expected) {
      if (numberOf(metrics[expected.metric]) !== undefined) this.#expected.delete(expected);
      else if (this.#results === RESULTS_BEFORE_WARNING) this.#warnOfMissing(expected);
    }
    if (hasObjective) return;
    this.#collectNames(metrics);
    if (this.#results !== RESULTS_BEFORE_WARNING) return;
    const { name } = this.#assignment;
    const message = `After ${RESULTS_BEFORE_WARNING} results of ${name}: ${this.objectiveMissing().message}`;
    this.#warn('ObjectiveMissing', message, 'objective');
  }

  /** Only the first objective gives a trial its value, so a trial that lacks another one still completes. */
  onCompleted(): void {
    if (this.#results === 0) return;
    this.#parameters.onCompleted();
    for (const expected of this.#expected) if (expected.neededBy === 'objective') this.#warnOfMissing(expected);
  }

  /** `hint` is a command's own account: the lines that mention the objective, and how to read them. */
  objectiveMissing(hint?: string): Outcome {
    const objective = this.#runner.settings.objectives[0]?.metric;
    const reported = this.#names.size > 0 ? `It reported: ${[...this.#names].join(', ')}.` : 'It reported no metrics.';
    return outcomeOf(
      'ObjectiveMissing',
      `The trainable never reported "${objective}". ${reported}${hint ? `\n${hint}` : ''}`,
    );
  }

  #collectNames(metrics: Metrics): void {
    for (const metric in metrics) {
      if (this.#names.size >= MAX_NAMES) break;
      const name = metric.slice(0, 64);
      this.#names.add(numberOf(metrics[metric]) === undefined ? `${name} (not a number)` : name);
    }
  }

  #warnOfMissing({ metric, neededBy }: ExpectedMetric): void {
    if (neededBy === 'stopRule') {
      // A misspelt stop rule may be the only thing that was meant to end the trial.
      const message = `A stop rule needs "${metric}", but none of the last ${RESULTS_BEFORE_WARNING} results had it.`;
      this.#warn('StopMetricMissing', message);
    } else {
      const message = `${this.#assignment.name} has not reported the objective "${metric}", so the search and the Pareto front leave it out.`;
      this.#warn('ObjectiveMissing', message, `objective ${metric}`);
    }
  }

  #warn(reason: Reason<'warning'>, message: string, key?: string): void {
    this.#runner.notifier.warn({ trial: this.#assignment.trial, reason, message }, key);
  }
}
