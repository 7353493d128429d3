import { randomInt } from 'node:crypto';
import type { Experiment } from '../../api/experiment.ts';
import { type Spec, specSchema } from '../../api/spec.ts';
import type { Trial } from '../../api/trial.ts';
import { validateSpec } from '../../api/validate.ts';
import type { Cause, Input, Snapshot } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { rootOf } from '../pods/worker-pod.ts';
import { because } from '../reasons.ts';
import { listPods, type PodList } from '../workers/pod-requests.ts';
import { hasRun, isFinished } from './blocked-status.ts';
import { dryRun } from './dry-run.ts';
import { readSources } from './sources.ts';
import { listTrials } from './trial-store.ts';

export type Reading = { snapshot: Snapshot; trials: Trial[]; pods: PodList; inputs: Input[] } | { held: Cause };

export function invalidSpec(errors: string[]): Cause {
  return because('InvalidSpec', errors.join('\n'));
}

/**
 * An invalid spec that an engine can still look after running trials with, as long as it makes no pod. The last valid
 * spec is known only to the session that saw it.
 */
function usableSpec({ spec }: Experiment, errors: string[]): Spec | undefined {
  const usable = spec.suspend || errors.every((error) => error.startsWith('spec.template'));
  return usable ? specSchema.safeParse(spec).data : undefined;
}

/** Everything that an engine is made from, read afresh, or why none can be made. */
export async function readSnapshot(context: ExperimentContext, experiment: Experiment): Promise<Reading> {
  const checked = validateSpec(experiment.spec, 'cluster');
  const begun = hasRun(experiment.status);
  const settled = isFinished(experiment);
  const spec = checked.ok ? checked.spec : usableSpec(experiment, checked.errors);
  const errors = checked.ok ? [] : checked.errors;
  if (checked.ok && !settled) errors.push(...(await dryRun(context, checked.spec)));
  if (!spec || (errors.length > 0 && !begun)) return { held: invalidSpec(errors) };
  const inputs: Input[] = checked.ok ? checked.warnings.map((cause) => ({ type: 'warning', cause })) : [];
  if (errors.length > 0) inputs.push({ type: 'stall', key: 'spec', cause: invalidSpec(errors), blocks: true });

  const { sources, lack } = await readSources(context, spec);
  if (lack && !settled && (lack.vital || !begun)) return { held: lack.cause };
  if (lack && !settled) inputs.push({ type: 'warning', cause: lack.cause });

  const trials = await listTrials(context.api, context.owner);
  const pods = await listPods(context);
  const snapshot: Snapshot = {
    experiment: { ...experiment, spec, status: begun ? experiment.status : undefined },
    root: rootOf(context.owner),
    durable: spec.storage !== undefined,
    sidecarImage: context.sidecar.image,
    freshSeed: randomInt(2 ** 31),
    sources,
  };
  return { snapshot, trials, pods, inputs };
}
