import type { Findings } from '../../conversion/findings.ts';
import type { PodTemplate, TrialSpec } from '../schema.ts';

export const TRIAL_SPEC = ['spec', 'trialTemplate', 'trialSpec'];

/** What a trial's Job, or an object of another kind, says about its pods. */
export interface Workload {
  template: PodTemplate;
  /** Where the template is in Katib's file. */
  path: string[];
  /** Where the container is, if not in the template. */
  containerField?: string;
  /** What the workload's controller sets in each container. */
  variables: Record<string, string>;
  /** More than one only for PyTorch. Tunelet then sets `RANK_VARIABLES`, and `worldSize` where that is not their count. */
  pods?: number;
  worldSize?: number;
  retries: number;
  deadline?: { seconds: number | undefined; field: string };
  /** The type of the condition that it has when it has succeeded. */
  successType: string;
}

export type WorkloadReader = (trialSpec: TrialSpec, findings: Findings) => Workload | undefined;

/** The pod talks only to itself, and has no Service that gives it a name. */
export const OWN_ADDRESS = '127.0.0.1';

export const ONE_POD =
  'only a PyTorchJob, or a TrainJob of a torch runtime, can have several pods here. Use one replica';

/** What each pod of several gets from Tunelet. */
export const RANK_VARIABLES = [
  ...['MASTER_ADDR', 'MASTER_PORT', 'RANK', 'WORLD_SIZE'],
  ...['PET_MASTER_ADDR', 'PET_MASTER_PORT', 'PET_NNODES', 'PET_NODE_RANK', 'PET_RDZV_ENDPOINT'],
];
