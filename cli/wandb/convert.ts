import { parse } from 'node:path';
import { LIMITS } from '../../operator/api/limits.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import type { Json } from '../../operator/api/parameter.ts';
import { isMap } from '../../operator/api/rules/findings.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { validateSpec } from '../../operator/api/validate.ts';
import { type Conversion, Findings } from '../conversion/findings.ts';
import { convertCommand } from './command.ts';
import { fixedFields } from './fixed-values.ts';
import { convertParameters } from './parameters.ts';
import { metricSchema, noteOtherKeys, type Sweep, stoppingSchema, sweepSchema } from './schema.ts';
import { convertStopping } from './stopping.ts';

/** `asha` needs `budget.iterations`, and a sweep's run has no limit. */
const NO_LIMIT = 1_000_000_000;

/** Turns a sweep, as `readSweep` gives it, into an Experiment. */
export function convertSweep(input: Json): Conversion {
  const findings = new Findings();
  const sweep = findings.parse(sweepSchema, withoutEmptyKeys(input), []);
  if (!sweep) return { ok: false, errors: findings.errors };
  noteOtherKeys(sweep, Object.keys(sweepSchema.shape), '', findings);
  noteOtherKeys(sweep.metric, Object.keys(metricSchema.shape), 'metric.', findings);
  noteOtherKeys(sweep.early_terminate, Object.keys(stoppingSchema.shape), 'early_terminate.', findings);

  const { parameters, fixed } = convertParameters(sweep.parameters, sweep.method === 'grid', findings);
  const scheduler = convertStopping(sweep, findings);
  const spec: SpecInput = {
    trainable: { command: convertCommand(sweep, findings), framework: 'wandb' },
    objectives: convertMetric(sweep, findings),
    ...fixedFields(fixed),
    parameters,
    search: { algorithm: sweep.method === 'bayes' ? 'gp' : sweep.method },
    scheduler,
    // An agent does not start a failed run again.
    budget: { trials: convertRunCap(sweep, findings), parallel: 1, iterations: scheduler && NO_LIMIT, retries: 0 },
  };
  if (findings.errors.length > 0) return { ok: false, errors: findings.errors };
  const validation = validateSpec(spec, 'local');
  if (!validation.ok) return { ok: false, errors: validation.errors.map((error) => `after conversion, ${error}`) };
  return {
    ok: true,
    experiment: { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: nameOf(sweep) }, spec },
    differences: [
      ...findings.differences,
      ...validation.warnings.map(({ message }) => `after conversion, ${message}`),
      'agents: budget.parallel stands for their number, and trials start in the folder of the experiment file. For a cluster, add a template with your image',
    ],
  };
}

/** A key with nothing after it, such as `early_terminate:`, is not set. Under `parameters`, null is a value. */
function withoutEmptyKeys(value: Json): Json {
  if (!isMap(value)) return value;
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(
    members.map(([key, member]) => [key, key === 'parameters' ? member : withoutEmptyKeys(member)]),
  );
}

function convertMetric({ metric, method }: Sweep, findings: Findings): SpecInput['objectives'] {
  if (!metric) {
    if (method === 'bayes') findings.refuse('metric', 'is required, since bayes learns from it');
    return undefined;
  }
  const { name, goal, target } = metric;
  if (method === 'bayes') {
    findings.noteDifference(
      'method',
      `bayes becomes gp, which learns from a trial's last ${name}, the one in its summary. W&B's search learns from the best one; for that, set scope: best`,
    );
  }
  if (target !== undefined) {
    findings.noteDifference('metric.target', 'when a trial reaches it, other running trials stop; in W&B they finish');
  }
  const mode = goal === 'maximize' ? 'max' : 'min';
  return [{ metric: name, mode, scope: 'last', goal: target, onGoal: target === undefined ? undefined : 'Finish' }];
}

function convertRunCap({ run_cap: cap, method }: Sweep, findings: Findings): number | undefined {
  if (cap === undefined ? method === 'grid' : cap <= LIMITS.trials) return cap;
  const problem = cap === undefined ? 'is not set' : 'is too high';
  findings.warn(
    'run_cap',
    `${problem}, so budget.trials is the limit of ${LIMITS.trials}; lower it, as you would pass --count to an agent`,
  );
  return LIMITS.trials;
}

function nameOf({ name, program }: Sweep): string {
  const toName = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, LIMITS.experimentName)
      .replace(/^-|-$/g, '');
  return toName(name ?? '') || toName(parse(program ?? '').name) || 'sweep';
}
