import type { Experiment } from '../../operator/api/experiment.ts';
import { fingerprint } from '../../operator/api/rules/change.ts';
import type { Spec } from '../../operator/api/spec.ts';
import { validateSpec } from '../../operator/api/validate.ts';
import { hasCode } from '../../operator/cluster/kube/api-error.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { editRun } from '../../operator/local/edit-run.ts';
import type { Edit } from '../../operator/local/open-run.ts';
import { invalidInput } from '../files/input-error.ts';
import { printWarnings } from '../files/output.ts';
import { FolderReader } from '../readers/folder.ts';
import type { AnyReader } from '../readers/open.ts';

/** Each status write of a running experiment can get in between the read and the patch. */
const MOST_CONFLICTS = 10;

/** What an action has done, and what may keep it from having an effect. */
export interface Done {
  text: string;
  warnings: string[];
}

/** Returns whether it takes effect now. A local run that is not running gets it at its next start. */
export async function editExperiment(reader: AnyReader, change: (stored: Experiment) => Edit): Promise<boolean> {
  if (reader instanceof FolderReader) return editRun(reader.dir, change);
  const { client, namespace } = reader.cluster;
  for (let conflicts = 0; ; conflicts++) {
    const stored = await reader.experiment();
    const { spec, annotations } = change(stored);
    const { name, resourceVersion } = stored.metadata;
    const changed = Object.entries(spec).filter(
      ([field, value]) => fingerprint(value) !== fingerprint(stored.spec[field as keyof Spec]),
    );
    try {
      const patch = { metadata: { resourceVersion, annotations }, spec: Object.fromEntries(changed) };
      await client.patch(pathOf('experiments', namespace, name), patch);
      return true;
    } catch (error) {
      if (!hasCode(error, 409) || conflicts === MOST_CONFLICTS) throw error;
    }
  }
}

/** The operator would stall on an invalid spec, so it is refused here. */
export function checked(spec: Spec, stored: Experiment, problem: string): Spec {
  const validation = validateSpec(spec, 'local', { accepted: stored.spec.search.initial?.length });
  if (!validation.ok) throw invalidInput(problem, validation.errors);
  return spec;
}

export function printDone({ text, warnings }: Done): void {
  printWarnings(warnings);
  console.log(text);
}

export const atNextRun = (reader: AnyReader, isLive: boolean): string =>
  !isLive && reader instanceof FolderReader ? ` at the next \`tunelet run\` in ${reader.dir}` : '';

/** What has to happen before any trial runs. */
export function obstacles({ metadata, spec, status }: Experiment, ...more: (string | false)[]): string[] {
  const waits = [
    spec.suspend && 'it is resumed',
    status?.reason === 'DurationReached' && 'budget.duration is raised',
    status?.reason === 'BudgetReached' && 'budget.totalIterations or gpuHours is raised',
    status?.reason === 'InvalidSpec' && 'its spec is fixed',
    ...more,
  ];
  return waits.flatMap((until) => (until ? `${metadata.name} runs no trial until ${until}` : []));
}
