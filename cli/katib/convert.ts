import { API_VERSION } from '../../operator/api/names.ts';
import type { Json } from '../../operator/api/parameter.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { validateName, validateSpec } from '../../operator/api/validate.ts';
import type { Cause } from '../../reasons/table.ts';
import { type Conversion, Findings } from '../conversion/findings.ts';
import { convertAlgorithms, type Strategy } from './algorithms.ts';
import { convertBudget } from './budget.ts';
import { convertCollector } from './collector.ts';
import { convertObjective } from './objective.ts';
import { convertParameter } from './parameters.ts';
import { katibSchema } from './schema.ts';
import { convertTrial } from './trial.ts';
import { readWorkload } from './workloads/index.ts';

/** Turns a Katib Experiment into one of Tunelet's. */
export function convertKatib(input: unknown): Conversion {
  const findings = new Findings();
  const katib = findings.parse(katibSchema, input, []);
  if (!katib) return { ok: false, errors: findings.errors };
  const katibSpec = katib.spec;
  if (katibSpec.nasConfig !== undefined)
    findings.refuse('spec.nasConfig', 'neural architecture search has no equivalent');

  const { search, scheduler, resource, trials } = convertAlgorithms(katibSpec, findings);
  const parameters = katibSpec.parameters.flatMap((parameter, index) =>
    parameter.name === resource?.name
      ? []
      : [convertParameter(parameter, index, katibSpec.algorithm.algorithmName, findings)],
  );
  const collector = convertCollector(katibSpec, findings);
  const objective = convertObjective(katibSpec, findings);
  const workload = readWorkload(katibSpec, findings);
  const trial = workload && convertTrial(katib, workload, collector, findings);
  findings.errors.push(...validateName(katib.metadata.name));
  if (!trial || findings.errors.length > 0) return { ok: false, errors: findings.errors };

  const spec: SpecInput = {
    trainable: trial.trainable,
    objectives: [objective],
    config: resource && configOf(resource),
    parameters,
    search,
    scheduler,
    budget: convertBudget(katibSpec, workload, trials, findings),
    metrics: collector.metrics,
    workers: (workload.pods ?? 1) > 1 ? { podsPerTrial: workload.pods } : undefined,
    template: trial.template,
  };
  const validation = validateSpec(spec, 'cluster');
  if (!validation.ok) return { ok: false, errors: validation.errors.map((error) => `after conversion, ${error}`) };
  const { name, namespace, labels } = katib.metadata;
  const experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name, namespace, labels }, spec };
  return { ok: true, experiment, differences: [...findings.differences, ...validation.warnings.flatMap(forKatib)] };
}

/** A `/` in a name nests. */
function configOf({ name, amount }: NonNullable<Strategy['resource']>): SpecInput['config'] {
  return name.split('/').reduceRight<Json>((value, key) => ({ [key]: value }), amount) as SpecInput['config'];
}

/** A warning about the converted spec, for someone who knows Katib's file. */
function forKatib({ reason, message }: Cause): string[] {
  // The import has said this itself, with the name that the parameter has in Katib's template.
  if (reason === 'UnusedParameter') return [];
  if (reason !== 'GridCutShort') return [`after conversion, ${message}`];
  return [
    `${message.replace('budget.trials', 'maxTrialCount')}. Katib picks them at random; here they are the first ones, unless you set search.algorithm to random`,
  ];
}
