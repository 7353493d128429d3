import type { Algorithm, SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import type { KatibSpec } from './schema.ts';

const SEARCHES = new Map<string, Algorithm>([
  ['random', 'random'],
  ['grid', 'grid'],
  ['sobol', 'sobol'],
  ['tpe', 'tpe'],
  ['multivariate-tpe', 'tpe'],
  ['bayesianoptimization', 'gp'],
  ['cmaes', 'cmaes'],
  ['hyperband', 'random'],
]);

export interface Strategy extends Pick<SpecInput, 'search' | 'scheduler'> {
  /** Under Hyperband: the parameter that set a trial's length, and its largest value. */
  resource?: { name: string; amount: number };
  /** How many points the algorithm tries before it ends by itself. */
  trials?: number;
}

/** An algorithm's settings. Those that are never read are reported as dropped. */
class Settings {
  readonly #unread: Map<string, { value: string; field: string }>;
  readonly #field: string;
  readonly #findings: Findings;

  constructor({ algorithmSettings }: KatibSpec['algorithm'], field: string, findings: Findings) {
    this.#field = `${field}.algorithmSettings`;
    this.#unread = new Map(
      algorithmSettings.map(({ name, value }, at) => [name, { value, field: `${this.#field}[${at}]` }]),
    );
    this.#findings = findings;
  }

  text(name: string): string | undefined {
    const value = this.#unread.get(name)?.value;
    this.#unread.delete(name);
    return value;
  }

  number(name: string, whole = false): number | undefined {
    const field = this.#unread.get(name)?.field;
    return field === undefined ? undefined : this.#findings.number(`${field}.value`, this.text(name), whole);
  }

  integer(name: string): number | undefined {
    return this.number(name, true);
  }

  reportUnread(): void {
    for (const [name, { field }] of this.#unread)
      this.#findings.noteDifference(field, `${name} has no equivalent, and is dropped`);
  }
}

export function convertAlgorithms(spec: KatibSpec, findings: Findings): Strategy {
  const { algorithmName } = spec.algorithm;
  const algorithm = SEARCHES.get(algorithmName);
  if (algorithm === undefined) {
    const problem =
      algorithmName === 'pbt'
        ? "Katib's pbt starts the script anew for each generation, with its parent's files in suggestion_trial_dir. " +
          'Here a member keeps running and saves when asked. Import it as random, then add scheduler.pbt, storage ' +
          'and the checkpoint protocol of docs/commands.md'
        : `${algorithmName} has no equivalent; supported are ${[...SEARCHES.keys()].join(', ')}`;
    findings.refuse('spec.algorithm.algorithmName', problem);
    return {};
  }
  const settings = new Settings(spec.algorithm, 'spec.algorithm', findings);
  const search = { algorithm, seed: settings.integer('random_state') };
  if (search.seed !== undefined)
    findings.noteDifference('spec.algorithm', 'the same seed gives different points than in Katib');
  const hyperband = algorithmName === 'hyperband' ? convertHyperband(spec, settings, findings) : {};
  settings.reportUnread();
  return { search, scheduler: convertEarlyStopping(spec, findings), ...hyperband };
}

/**
 * Katib gives the script a smaller or larger resource, and never looks inside a trial. A scheduler would need to know
 * how much of the resource a printed line stands for, which the file does not say. So every trial gets all of it.
 */
function convertHyperband(spec: KatibSpec, settings: Settings, findings: Findings): Strategy {
  const [name, largest = 0, eta = 3] = [settings.text('resource_name'), settings.number('r_l'), settings.number('eta')];
  if (name === undefined || largest < 1 || !spec.parameters.some((parameter) => parameter.name === name)) {
    findings.refuse(
      'spec.algorithm.algorithmSettings',
      'hyperband needs an r_l of at least 1, and a resource_name that is a parameter',
    );
    return {};
  }
  const amount = Math.floor(largest);
  const brackets = 1 + Math.floor(Math.log(largest) / Math.log(eta > 1 ? eta : 3));
  // Katib starts each bracket with as many new points as it may run at once.
  const trials = brackets * spec.parallelTrialCount;
  findings.noteDifference(
    'spec.algorithm.algorithmName',
    `hyperband becomes a random search with budget.trials ${spec.maxTrialCount ?? trials}. Each runs to its end with ` +
      `${name}=${amount}; Katib gave most of them less. To stop poor ones early, set progress to the metric that ` +
      `counts ${name}, budget.iterations to ${amount}, and scheduler.asha`,
  );
  return { resource: { name, amount }, trials };
}

function convertEarlyStopping(spec: KatibSpec, findings: Findings): Strategy['scheduler'] {
  const { earlyStopping, metricsCollectorSpec, objective } = spec;
  if (!earlyStopping) return undefined;
  if (earlyStopping.algorithmName !== 'medianstop') {
    findings.refuse(
      'spec.earlyStopping.algorithmName',
      `${earlyStopping.algorithmName} has no equivalent; only medianstop is supported`,
    );
    return undefined;
  }
  if (metricsCollectorSpec.collector.kind === 'TensorFlowEvent') {
    findings.noteDifference('spec.earlyStopping', 'is dropped, since Katib stops no trial under TensorFlowEvent');
    return undefined;
  }
  const settings = new Settings(earlyStopping, 'spec.earlyStopping', findings);
  const median = {
    minIterations: settings.integer('start_step') ?? 4,
    minTrials: settings.integer('min_trials_required') ?? 3,
  };
  settings.reportUnread();
  findings.noteDifference(
    'spec.earlyStopping',
    `Katib tests a trial once, after ${median.minIterations} values of ${objective.objectiveMetricName}, against the ` +
      'mean of finished trials. Here it is tested at each later value too, against the median of all trials, so more ' +
      'may stop. If trials print at different rates, set progress',
  );
  return { median };
}
