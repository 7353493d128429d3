import { LIMITS } from '../../operator/api/limits.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { validateName, validateSpec } from '../../operator/api/validate.ts';
import { convertAlgorithms } from './algorithms.ts';
import { convertCollector } from './collector.ts';
import { convertJob } from './job.ts';
import { Ledger } from './ledger.ts';
import { convertParameter } from './parameters.ts';
import { type KatibSpec, katibSchema } from './schema.ts';

export type Conversion =
  | {
      ok: true;
      experiment: { apiVersion: string; kind: string; metadata: object; spec: SpecInput };
      differences: string[];
    }
  | { ok: false; refusals: string[] };

/** Turns a Katib Experiment into one of Tunelet's. */
export function convertKatib(input: unknown): Conversion {
  const ledger = new Ledger();
  const katib = ledger.parse(katibSchema, input, []);
  if (!katib) return { ok: false, refusals: ledger.refusals };
  const source = katib.spec;
  if (source.nasConfig !== undefined) ledger.refuse('spec.nasConfig', 'neural architecture search has no counterpart');
  if (source.resumePolicy) ledger.differs('spec.resumePolicy', 'is dropped; raising the budget always goes on');

  const objectives = [convertObjective(source, ledger)];
  const { search, scheduler, resource } = convertAlgorithms(source, ledger);
  const parameters = source.parameters
    .map((parameter, index) => convertParameter(parameter, index, ledger))
    .filter(({ name }) => name !== resource?.name);
  const counts = convertCounts(source, ledger);
  const { metrics, file } = convertCollector(source, ledger);
  const job = convertJob(katib, file, ledger);
  ledger.refusals.push(...validateName(katib.metadata.name));
  if (!job || ledger.refusals.length > 0) return { ok: false, refusals: ledger.refusals };

  const spec: SpecInput = {
    trainable: job.trainable,
    objectives,
    config: resource && { [resource.name]: resource.iterations },
    parameters,
    search,
    scheduler,
    budget: { ...counts, iterations: resource?.iterations, ...job.budget },
    metrics,
    template: job.template,
  };
  const validation = validateSpec(spec, 'cluster');
  if (!validation.ok) return { ok: false, refusals: validation.errors.map((error) => `after conversion, ${error}`) };
  const { name, namespace, labels } = katib.metadata;
  const experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name, namespace, labels }, spec };
  return {
    ok: true,
    experiment,
    differences: [...ledger.differences, ...validation.warnings.map(({ message }) => message)],
  };
}

function convertObjective({ objective }: KatibSpec, ledger: Ledger): NonNullable<SpecInput['objectives']>[number] {
  const { objectiveMetricName: metric, type, goal, metricStrategies } = objective;
  const mode = type === 'minimize' ? 'min' : 'max';
  const index = metricStrategies.findIndex(({ name }) => name === metric);
  // Katib scores a trial by its best value unless told otherwise.
  const strategy = metricStrategies[index]?.value ?? mode;
  if (strategy !== mode && strategy !== 'latest') {
    ledger.refuse(
      `spec.objective.metricStrategies[${index}].value`,
      'a trial scores its best or its latest value, not its worst',
    );
  }
  if (objective.additionalMetricNames?.length) {
    ledger.differs('spec.objective.additionalMetricNames', 'a Trial shows the latest value of each, not the best');
  }
  return { metric, mode, scope: strategy === 'latest' ? 'last' : 'best', goal };
}

function convertCounts(source: KatibSpec, ledger: Ledger): SpecInput['budget'] {
  const { maxTrialCount, parallelTrialCount, maxFailedTrialCount, algorithm } = source;
  const endless = maxTrialCount === undefined && algorithm.algorithmName !== 'grid';
  if (endless)
    ledger.differs('spec.maxTrialCount', `is not set, so the budget is the limit of ${LIMITS.trials} trials`);
  if (maxFailedTrialCount === undefined) {
    ledger.differs('spec.maxFailedTrialCount', 'is not set, so the experiment fails after 5 crashed trials in a row');
  }
  return {
    trials: endless ? LIMITS.trials : maxTrialCount,
    parallel: parallelTrialCount,
    // Katib fails on reaching its count, and Tunelet on passing it.
    maxFailedTrials: maxFailedTrialCount === undefined ? undefined : Math.max(0, maxFailedTrialCount - 1),
  };
}
