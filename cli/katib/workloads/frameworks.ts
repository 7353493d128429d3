import * as z from 'zod';
import { json } from '../../../operator/api/parameter.ts';
import { text } from '../schema.ts';
import { OWN_ADDRESS } from './workload.ts';

// The kinds of Kubeflow's training operator, and the variables that it sets for a job.

/** The fields of a job's spec that only some kinds have. */
export const frameworkOptions = z.object({
  nprocPerNode: text.optional(),
  elasticPolicy: z
    .strictObject({
      minReplicas: z.int().min(1).optional(),
      maxReplicas: z.int().min(1).optional(),
      nProcPerNode: text.optional(),
      maxRestarts: text.optional(),
      rdzvBackend: z.string().default('c10d'),
      rdzvHost: z.string().default(OWN_ADDRESS),
      rdzvPort: z.int().optional(),
      rdzvId: z.string().optional(),
      rdzvConf: z.array(z.strictObject({ key: z.string(), value: text })).optional(),
      standalone: z.boolean().optional(),
      metrics: json.optional(),
    })
    .optional(),
  successPolicy: z.string().optional(),
  enableDynamicWorker: z.boolean().optional(),
});

interface Replica extends z.output<typeof frameworkOptions> {
  role: string;
  port: number;
  pods: number;
}

export interface Framework {
  /** The field of the spec that maps roles to replicas. */
  replicas: string;
  restartPolicy: 'Never' | 'OnFailure';
  /** Its pods find each other by the variables that Tunelet sets. */
  maySpanPods?: true;
  /** The default, and the name of the container's port that replaces it. */
  port: { name: string; number: number };
  variables(replica: Replica): Record<string, string | number | undefined>;
}

function pytorchVariables({ role, port, pods, nprocPerNode, elasticPolicy: elastic }: Replica) {
  const processes = elastic?.nProcPerNode ?? nprocPerNode ?? 'auto';
  if (pods > 1) return { PET_NPROC_PER_NODE: processes };
  const master = { MASTER_ADDR: OWN_ADDRESS, MASTER_PORT: port, PET_MASTER_ADDR: OWN_ADDRESS, PET_MASTER_PORT: port };
  const worldSize = /^\d+$/.test(nprocPerNode ?? '') ? nprocPerNode : 1;
  return {
    ...(role === 'master' && { ...master, WORLD_SIZE: worldSize, RANK: 0, PET_NODE_RANK: 0 }),
    PET_NPROC_PER_NODE: processes,
    PET_NNODES: elastic ? '1:1' : 1,
    ...(elastic && {
      PET_RDZV_BACKEND: elastic.rdzvBackend,
      PET_RDZV_ENDPOINT: `${elastic.rdzvHost}:${elastic.rdzvPort ?? port}`,
      PET_RDZV_ID: elastic.rdzvId,
      PET_RDZV_CONF: elastic.rdzvConf?.map(({ key, value }) => `${key}=${value}`).join(),
      PET_STANDALONE: elastic.standalone ? 1 : undefined,
      PET_MAX_RESTARTS: elastic.maxRestarts,
    }),
  };
}

export const FRAMEWORKS: Record<string, Framework> = {
  PyTorchJob: {
    replicas: 'pytorchReplicaSpecs',
    restartPolicy: 'OnFailure',
    maySpanPods: true,
    port: { name: 'pytorchjob-port', number: 23456 },
    variables: pytorchVariables,
  },
  TFJob: {
    replicas: 'tfReplicaSpecs',
    restartPolicy: 'Never',
    port: { name: 'tfjob-port', number: 2222 },
    // Only a job of several pods gets TF_CONFIG.
    variables: () => ({}),
  },
  XGBoostJob: {
    replicas: 'xgbReplicaSpecs',
    restartPolicy: 'Never',
    port: { name: 'xgboostjob-port', number: 9999 },
    variables: ({ port }) => ({ MASTER_ADDR: OWN_ADDRESS, MASTER_PORT: port, WORLD_SIZE: 1, RANK: 0 }),
  },
  JAXJob: {
    replicas: 'jaxReplicaSpecs',
    restartPolicy: 'Never',
    port: { name: 'jaxjob-port', number: 6666 },
    variables: ({ port }) => ({
      COORDINATOR_ADDRESS: OWN_ADDRESS,
      COORDINATOR_PORT: port,
      NUM_PROCESSES: 1,
      PROCESS_ID: 0,
    }),
  },
  PaddleJob: {
    replicas: 'paddleReplicaSpecs',
    restartPolicy: 'OnFailure',
    port: { name: 'master', number: 36543 },
    variables: ({ role, port }) => ({
      PADDLE_JOB_ID: '$(KATIB_TRIAL_NAME)',
      PADDLE_MASTER: `${OWN_ADDRESS}:${port}`,
      PADDLE_NNODES: 1,
      PADDLE_SERVER_NUM: role === 'master' ? 1 : undefined,
    }),
  },
};
