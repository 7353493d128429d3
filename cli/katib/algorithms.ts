import type { Algorithm, SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from './findings.ts';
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

  integer(name: string): number | undefined {
    const field = this.#unread.get(name)?.field;
    return field === undefined ? undefined : this.#findings.number(`${field}.value`, this.text(name), true);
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
        ? "a script for Katib's PBT finds its checkpoints differently; import it as random, then add scheduler.pbt"
        : `${algorithmName} has no equivalent; supported are ${[...SEARCHES.keys()].join(', ')}`;
    findings.refuse('spec.algorithm.algorithmName', problem);
    return {};
  }
  const settings = new Settings(spec.algorithm, 'spec.algorithm', findings);
  const search = { algorithm, seed: settings.integer('random_state') };
  if (search.seed !== undefined)
    findings.noteDifference('spec.algorithm', 'the same seed gives different points than in Katib');
  const rest =
    algorithmName === 'hyperband' ? convertHyperband(spec, settings, findings) : convertEarlyStopping(spec, findings);
  settings.reportUnread();
  return { search, ...rest };
}

function convertHyperband(spec: KatibSpec, settings: Settings, findings: Findings): Strategy {
  const [name, iterations] = [settings.text('resource_name'), settings.integer('r_l')];
  if (spec.earlyStopping) findings.refuse('spec.earlyStopping', 'cannot be combined with hyperband');
  if (name === undefined || iterations === undefined || !spec.parameters.some((parameter) => parameter.name === name)) {
    findings.refuse('spec.algorithm.algorithmSettings', 'hyperband needs r_l, and a resource_name that is a parameter');
    return {};
  }
  findings.noteDifference(
    'spec.algorithm.algorithmName',
    `hyperband becomes asha: each trial starts with ${name} at ${iterations} and poor ones are stopped, so none is ` +
      `trained twice. The script must print the objective exactly once for each unit of ${name}`,
  );
  return { scheduler: { asha: { reductionFactor: settings.integer('eta') ?? 3 } }, resource: { name, iterations } };
}

function convertEarlyStopping({ earlyStopping }: KatibSpec, findings: Findings): Strategy {
  if (!earlyStopping) return {};
  if (earlyStopping.algorithmName !== 'medianstop') {
    findings.refuse(
      'spec.earlyStopping.algorithmName',
      `${earlyStopping.algorithmName} has no equivalent; only medianstop is supported`,
    );
    return {};
  }
  const settings = new Settings(earlyStopping, 'spec.earlyStopping', findings);
  const median = {
    minIterations: settings.integer('start_step') ?? 4,
    minTrials: settings.integer('min_trials_required') ?? 3,
  };
  settings.reportUnread();
  findings.noteDifference(
    'spec.earlyStopping',
    'the median is computed again while a trial runs; Katib fixes a threshold at its start',
  );
  return { scheduler: { median } };
}
