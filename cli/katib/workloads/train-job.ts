import * as z from 'zod';
import { fieldPath } from '../../../operator/api/rules/findings.ts';
import { container, strings, text } from '../schema.ts';
import { ONE_POD, OWN_ADDRESS, TRIAL_SPEC, type WorkloadReader } from './workload.ts';

const TRAINER = [...TRIAL_SPEC, 'spec', 'trainer'];
const amounts = z.record(z.string(), z.union([z.string(), z.number()])).optional();

const trainer = z.strictObject({
  image: z.string("is required, since the runtime's image is not in this file"),
  command: container.shape.command,
  args: container.shape.args,
  env: container.shape.env,
  numNodes: z.int().min(1).default(1),
  numProcPerNode: text.default('auto'),
  resourcesPerNode: z.strictObject({ limits: amounts, requests: amounts }).optional(),
});

const trainJobSchema = z.looseObject({
  spec: z.strictObject({
    runtimeRef: z.looseObject({ name: z.string() }),
    trainer,
    labels: strings.optional(),
    annotations: strings.optional(),
    suspend: z.boolean().optional(),
  }),
});

/** A TrainJob of Kubeflow Trainer. The rest of its pod is in a runtime, which is another object. */
export const readTrainJob: WorkloadReader = (trialSpec, findings) => {
  const job = findings.parse(trainJobSchema, trialSpec, TRIAL_SPEC)?.spec;
  if (!job) return undefined;
  const { image, command, args, env, numNodes: pods, resourcesPerNode: resources } = job.trainer;
  const isTorch = job.runtimeRef.name.includes('torch');
  if (pods > 1 && !isTorch) findings.refuse(fieldPath([...TRAINER, 'numNodes']), `must be 1: ${ONE_POD}`);
  findings.noteDifference(
    fieldPath([...TRIAL_SPEC, 'spec', 'runtimeRef']),
    `${job.runtimeRef.name} is not read. The trial's pods have ${isTorch ? "torchrun's variables" : 'no launcher'} ` +
      "and no retries; copy the runtime's volumes and other pod settings into template",
  );
  const alone = { PET_MASTER_ADDR: OWN_ADDRESS, PET_MASTER_PORT: '29500', PET_NODE_RANK: '0', PET_NNODES: '1' };
  const torchrun = { ...(pods === 1 && alone), PET_NPROC_PER_NODE: processCount(job.trainer) };
  return {
    template: { spec: { containers: [{ name: 'node', image, command, args, env, resources }] } },
    path: TRAINER,
    containerField: fieldPath(TRAINER),
    variables: isTorch ? torchrun : {},
    pods,
    retries: 0,
    successType: 'Complete',
  };
};

/** Without a GPU, torchrun would count the node's CPUs, so Kubeflow Trainer gives it the pod's. */
function processCount({ numProcPerNode, resourcesPerNode }: z.output<typeof trainer>): string {
  const resources = { ...resourcesPerNode?.limits, ...resourcesPerNode?.requests };
  const hasGpu = Object.entries(resources).some(([name, amount]) => name.includes('gpu') && Number(amount) > 0);
  if (numProcPerNode !== 'cpu' && (numProcPerNode !== 'auto' || hasGpu)) return numProcPerNode;
  const cpu = String(resources.cpu);
  return String(Math.ceil(Number.parseFloat(cpu) / (cpu.endsWith('m') ? 1000 : 1)) || 1);
}
