import * as z from 'zod';
import type { Findings } from '../../conversion/findings.ts';
import type { PodTemplate, TrialSpec } from '../schema.ts';

export const TRIAL_SPEC = ['spec', 'trialTemplate', 'trialSpec'];

/** What a trial's Job, or an object of another kind, says about its one pod. */
export interface Workload {
  template: PodTemplate;
  /** Where the template is in Katib's file. */
  path: string[];
  /** Where the container is, if not in the template. */
  containerField?: string;
  /** What the workload's controller sets in each container. */
  variables: Record<string, string>;
  retries: number;
  deadline?: { seconds: number | undefined; field: string };
  /** The type of the condition that it has when it has succeeded. */
  successType: string;
}

export type WorkloadReader = (trialSpec: TrialSpec, findings: Findings) => Workload | undefined;

/** The pod talks only to itself, and has no Service that gives it a name. */
export const OWN_ADDRESS = '127.0.0.1';

export const ONE_POD = 'a trial is one pod. Use one replica, and run its ranks in that pod with torchrun';

export const onePod = z.literal(1, `must be 1: ${ONE_POD}`).optional();
