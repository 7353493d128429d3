import { randomInt } from 'node:crypto';
import { because, type Cause } from '../../../reasons/table.ts';
import type { Experiment } from '../../api/experiment.ts';
import { withoutIgnored } from '../../api/ignored-warnings.ts';
import { acceptedInitial } from '../../api/space-status.ts';
import { type Spec, specSchema } from '../../api/spec.ts';
import { validateSpec } from '../../api/validate.ts';
import type { Input, Snapshot } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { hasRun } from '../finished/state.ts';
import { folderOf } from '../record/folder.ts';
import { dryRun } from './dry-run.ts';
import { readSources } from './sources.ts';

type Reading = { snapshot: Snapshot; inputs: Input[] } | { blocked: Cause };

export function invalidSpec(errors: string[]): Cause {
  return because('InvalidSpec', errors.join('\n'));
}

/**
 * An invalid spec with which an engine can still manage the running trials, as long as it creates no pod. The last
 * valid spec is not stored, so a new leader does not have it.
 */
function usableSpec({ spec }: Experiment, errors: string[]): Spec | undefined {
  const usable = spec.suspend || errors.every((error) => error.startsWith('spec.template'));
  return usable ? specSchema.safeParse(spec).data : undefined;
}

/** What an engine is created from, with its first inputs, or the cause why no engine can be created. */
export async function readSnapshot(context: ExperimentContext, experiment: Experiment): Promise<Reading> {
  const checked = validateSpec(experiment.spec, 'cluster', { accepted: acceptedInitial(experiment) });
  const ran = hasRun(experiment.status);
  const spec = checked.ok ? checked.spec : usableSpec(experiment, checked.errors);
  const errors = checked.ok ? await dryRun(context, checked.spec) : checked.errors;
  if (!spec || (errors.length > 0 && !ran)) return { blocked: invalidSpec(errors) };
  const warnings = withoutIgnored(checked.ok ? checked.warnings : [], experiment.metadata);
  const inputs: Input[] = warnings.map((cause) => ({ type: 'warning', cause }));
  if (errors.length > 0) inputs.push({ type: 'stall', key: 'spec', cause: invalidSpec(errors), blocks: true });

  const { sources, unavailable } = await readSources(context, spec);
  if (unavailable && (unavailable.required || !ran)) return { blocked: unavailable.cause };
  if (unavailable) inputs.push({ type: 'warning', cause: unavailable.cause });

  const snapshot: Snapshot = {
    experiment: { ...experiment, spec, status: ran ? experiment.status : undefined },
    root: folderOf(experiment),
    durable: spec.storage !== undefined,
    sidecarImage: context.sidecar.image,
    freshSeed: randomInt(2 ** 31),
    sources,
  };
  return { snapshot, inputs };
}
