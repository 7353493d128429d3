import type { Algorithm, SpecInput } from '../../operator/api/spec.ts';
import type { Ledger } from './ledger.ts';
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
  resource?: { name: string; iterations: number };
}

/** An algorithm's settings. Those that nothing takes are reported. */
class Settings {
  readonly #left: Map<string, { value: string; field: string }>;
  readonly #field: string;
  readonly #ledger: Ledger;

  constructor({ algorithmSettings }: KatibSpec['algorithm'], field: string, ledger: Ledger) {
    this.#field = `${field}.algorithmSettings`;
    this.#left = new Map(
      algorithmSettings.map(({ name, value }, at) => [name, { value, field: `${this.#field}[${at}]` }]),
    );
    this.#ledger = ledger;
  }

  text(name: string): string | undefined {
    const value = this.#left.get(name)?.value;
    this.#left.delete(name);
    return value;
  }

  integer(name: string): number | undefined {
    const field = this.#left.get(name)?.field;
    return field === undefined ? undefined : this.#ledger.number(`${field}.value`, this.text(name), true);
  }

  reportRest(): void {
    for (const [name, { field }] of this.#left)
      this.#ledger.differs(field, `${name} has no counterpart, and is dropped`);
  }
}

export function convertAlgorithms(spec: KatibSpec, ledger: Ledger): Strategy {
  const { algorithmName } = spec.algorithm;
  const algorithm = SEARCHES.get(algorithmName);
  if (algorithm === undefined) {
    const problem =
      algorithmName === 'pbt'
        ? "a script for Katib's PBT finds its checkpoints another way; import it as random, then add scheduler.pbt"
        : `${algorithmName} has no counterpart; there are ${[...SEARCHES.keys()].join(', ')}`;
    ledger.refuse('spec.algorithm.algorithmName', problem);
    return {};
  }
  const settings = new Settings(spec.algorithm, 'spec.algorithm', ledger);
  const search = { algorithm, seed: settings.integer('random_state') };
  if (search.seed !== undefined) ledger.differs('spec.algorithm', 'the same seed gives other points than in Katib');
  const rest =
    algorithmName === 'hyperband' ? convertHyperband(spec, settings, ledger) : convertEarlyStopping(spec, ledger);
  settings.reportRest();
  return { search, ...rest };
}

function convertHyperband(spec: KatibSpec, settings: Settings, ledger: Ledger): Strategy {
  const [name, iterations] = [settings.text('resource_name'), settings.integer('r_l')];
  if (spec.earlyStopping) ledger.refuse('spec.earlyStopping', 'cannot be combined with hyperband');
  if (name === undefined || iterations === undefined || !spec.parameters.some((parameter) => parameter.name === name)) {
    ledger.refuse('spec.algorithm.algorithmSettings', 'hyperband needs r_l, and a resource_name that is a parameter');
    return {};
  }
  ledger.differs(
    'spec.algorithm.algorithmName',
    `hyperband becomes asha: each trial starts with ${name} at ${iterations} and poor ones are stopped, so none is ` +
      `trained twice. The script must print the objective exactly once for each unit of ${name}`,
  );
  return { scheduler: { asha: { reductionFactor: settings.integer('eta') ?? 3 } }, resource: { name, iterations } };
}

function convertEarlyStopping({ earlyStopping }: KatibSpec, ledger: Ledger): Strategy {
  if (!earlyStopping) return {};
  if (earlyStopping.algorithmName !== 'medianstop') {
    ledger.refuse(
      'spec.earlyStopping.algorithmName',
      `${earlyStopping.algorithmName} has no counterpart; medianstop has`,
    );
    return {};
  }
  const settings = new Settings(earlyStopping, 'spec.earlyStopping', ledger);
  const median = {
    minIterations: settings.integer('start_step') ?? 4,
    minTrials: settings.integer('min_trials_required') ?? 3,
  };
  settings.reportRest();
  ledger.differs(
    'spec.earlyStopping',
    'the median is taken anew as a trial runs; Katib fixes a threshold at its start',
  );
  return { scheduler: { median } };
}
