import { LIMITS } from '../../operator/api/limits.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { validateName, validateSpec } from '../../operator/api/validate.ts';
import { convertAlgorithms } from './algorithms.ts';
import { convertCollector } from './collector.ts';
import { Findings } from './findings.ts';
import { convertJob } from './job.ts';
import { convertParameter } from './parameters.ts';
import { type KatibSpec, katibSchema } from './schema.ts';

export type Conversion =
  | {
      ok: true;
      experiment: { apiVersion: string; kind: string; metadata: object; spec: SpecInput };
      differences: string[];
    }
  | { ok: false; errors: string[] };

/** Turns a Katib Experiment into one of Tunelet's. */
export function convertKatib(input: unknown): Conversion {
  const findings = new Findings();
  const katib = findings.parse(katibSchema, input, []);
  if (!katib) return { ok: false, errors: findings.errors };
  const katibSpec = katib.spec;
  if (katibSpec.nasConfig !== undefined)
    findings.refuse('spec.nasConfig', 'neural architecture search has no equivalent');
  if (katibSpec.resumePolicy)
    findings.noteDifference('spec.resumePolicy', 'is dropped; raising the budget always resumes the experiment');

  const objectives = [convertObjective(katibSpec, findings)];
  const { search, scheduler, resource } = convertAlgorithms(katibSpec, findings);
  const parameters = katibSpec.parameters
    .map((parameter, index) => convertParameter(parameter, index, findings))
    .filter(({ name }) => name !== resource?.name);
  const counts = convertCounts(katibSpec, findings);
  const { metrics, file } = convertCollector(katibSpec, findings);
  const job = convertJob(katib, file, findings);
  findings.errors.push(...validateName(katib.metadata.name));
  if (!job || findings.errors.length > 0) return { ok: false, errors: findings.errors };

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
  if (!validation.ok) return { ok: false, errors: validation.errors.map((error) => `after conversion, ${error}`) };
  const { name, namespace, labels } = katib.metadata;
  const experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name, namespace, labels }, spec };
  return {
    ok: true,
    experiment,
    differences: [...findings.differences, ...validation.warnings.map(({ message }) => message)],
  };
}

function convertObjective({ objective }: KatibSpec, findings: Findings): NonNullable<SpecInput['objectives']>[number] {
  const { objectiveMetricName: metric, type, goal, metricStrategies } = objective;
  const mode = type === 'minimize' ? 'min' : 'max';
  const index = metricStrategies.findIndex(({ name }) => name === metric);
  // Katib scores a trial by its best value by default.
  const strategy = metricStrategies[index]?.value ?? mode;
  if (strategy !== mode && strategy !== 'latest') {
    findings.refuse(
      `spec.objective.metricStrategies[${index}].value`,
      'a trial scores its best or its latest value, not its worst',
    );
  }
  if (objective.additionalMetricNames?.length) {
    findings.noteDifference(
      'spec.objective.additionalMetricNames',
      'a Trial shows the latest value of each, not the best',
    );
  }
  return { metric, mode, scope: strategy === 'latest' ? 'last' : 'best', goal };
}

function convertCounts(katibSpec: KatibSpec, findings: Findings): SpecInput['budget'] {
  const { maxTrialCount, parallelTrialCount, maxFailedTrialCount, algorithm } = katibSpec;
  const unlimited = maxTrialCount === undefined && algorithm.algorithmName !== 'grid';
  if (unlimited)
    findings.noteDifference('spec.maxTrialCount', `is not set, so the budget is the limit of ${LIMITS.trials} trials`);
  if (maxFailedTrialCount === undefined) {
    findings.noteDifference(
      'spec.maxFailedTrialCount',
      'is not set, so the experiment fails after 5 crashed trials in a row',
    );
  }
  return {
    trials: unlimited ? LIMITS.trials : maxTrialCount,
    parallel: parallelTrialCount,
    // Katib fails when the count is reached, and Tunelet when it is exceeded.
    maxFailedTrials: maxFailedTrialCount === undefined ? undefined : Math.max(0, maxFailedTrialCount - 1),
  };
}
