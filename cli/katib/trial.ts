import { TORCHRUN } from '../../operator/api/rules/pods.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import type { ConvertedCollector } from './collector.ts';
import { hasSeveralSteps } from './command.ts';
import { convertPod } from './pod.ts';
import { References, TRIAL_NAME } from './references.ts';
import type { Katib, KatibSpec } from './schema.ts';
import type { Workload } from './workloads/workload.ts';

const TEMPLATE = 'spec.trialTemplate';

/** What a trial runs, and in which pod. */
export function convertTrial(
  katib: Katib,
  workload: Workload,
  collector: ConvertedCollector,
  findings: Findings,
): Pick<SpecInput, 'trainable' | 'template'> | undefined {
  const references = new References(katib, findings);
  const pod = convertPod(katib, workload, { references, metricsFolder: collector.folder }, findings);
  if (!pod) return undefined;
  const { command, assignments, template } = pod;

  for (const [index, { name }] of katib.spec.parameters.entries()) {
    if (references.hasUsed(`{{${name}}}`)) continue;
    findings.warn(`spec.parameters[${index}]`, unusedWarning(name, katib.spec));
  }
  if (references.hasUsed(TRIAL_NAME)) {
    findings.noteDifference(
      `${TEMPLATE}.trialParameters`,
      "a trial's name ends in its number, not in random letters, so a second run of this experiment repeats the names",
    );
  }
  if (katib.spec.trialTemplate.retain)
    findings.noteDifference(`${TEMPLATE}.retain`, "pods are not kept; add storage to keep each trial's output");
  noteOutput(katib.spec, workload, command, findings);
  return { trainable: { command: [...(collector.prefix ?? []), 'env', ...assignments, ...command] }, template };
}

function unusedWarning(name: string, { trialTemplate }: KatibSpec): string {
  const alias = trialTemplate.trialParameters.find(({ reference }) => reference === name)?.name;
  const solution = `${alias ? 'Put' : 'Add it to trialParameters, and put'} \${trialParameters.${alias ?? name}}`;
  return (
    `${name} is never used: it reaches no argument or variable of the script, so its best value would mean nothing. ` +
    `Katib refuses that. ${solution} in the command`
  );
}

function noteOutput(spec: KatibSpec, { variables, pods = 1 }: Workload, command: string[], findings: Findings): void {
  // Katib appends its redirection to the script.
  if (spec.metricsCollectorSpec.collector.kind === 'StdOut' && hasSeveralSteps(command)) {
    findings.noteDifference(
      TEMPLATE,
      "Katib reads only what the shell script's last command prints; here all of them count",
    );
  }
  if (TORCHRUN.test(command.join(' ')))
    findings.noteDifference(TEMPLATE, "under torchrun only rank 0's lines count; Katib reads every rank's");
  if (pods > 1) {
    findings.noteDifference(
      TEMPLATE,
      'MASTER_ADDR is an address and not a host name, MASTER_PORT is chosen by Tunelet, and the loss of one pod restarts all',
    );
  }
  const port = variables.MASTER_PORT ?? variables.PET_MASTER_PORT ?? variables.COORDINATOR_PORT;
  if (port && spec.parallelTrialCount > 1) {
    findings.noteDifference(
      'spec.parallelTrialCount',
      `in a local run, all trials get port ${port}; set budget.parallel to 1 there if the script listens on it`,
    );
  }
}
