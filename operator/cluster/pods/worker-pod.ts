import * as z from 'zod';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import { type Boot, type GroupPlace, LAUNCHER_COMMAND, tokenDigest } from '../../../trial-runner/protocol/pod.ts';
import type { Metadata } from '../../api/metadata.ts';
import { GROUP } from '../../api/names.ts';
import { traitsOf } from '../../api/scheduler.ts';
import type { Spec } from '../../api/spec.ts';
import type { WorkerPlan } from '../../engine/contract.ts';
import type { SidecarConfig } from '../config.ts';
import type { Container, Pod, PodSpec } from '../kube/pod.ts';
import { childMetadata, type Owner } from '../ownership.ts';
import { withPlatformAnnotations } from './annotations.ts';
import { basePod } from './base-pod.ts';
import { helperPod, ROLE_LABEL } from './helper-pod.ts';
import { asMember, type Membership } from './membership.ts';
import { sharedMounts, sidecarContainer } from './sidecar-container.ts';
import { extend, mountsPath, templateOf, trainableOf, VOLUMES } from './template.ts';

const PLAN_ANNOTATION = `${GROUP}/plan`;
/** The image that the operator asked for. An admission webhook may have changed the container's image to a mirror's. */
export const SIDECAR_ANNOTATION = `${GROUP}/sidecar-image`;
const SHM_PATH = '/dev/shm';

export interface WorkerPodOptions {
  owner: Owner;
  spec: Spec;
  name: string;
  plan: WorkerPlan;
  membership?: Membership & GroupPlace;
  boot?: Boot;
  trialName?: string;
  /** A trial of this experiment has saved a checkpoint before its end. */
  hasSaved?: boolean;
  token: string;
  config: SidecarConfig;
}

/** The UID keeps an experiment that is created again under the same name out of the earlier one's files. */
export function rootOf(owner: Owner): string {
  return `${VOLUME_PATH}/${owner.name}-${owner.uid.slice(0, 8)}`;
}

export function workerPod(options: WorkerPodOptions): Pod {
  const { spec, plan, membership, config } = options;
  const boot = membership?.rank ? undefined : options.boot;
  const helper = plan.role === 'helper';
  const sidecar = sidecarContainer({
    spec,
    helper,
    group: membership,
    boot,
    config,
    tokenDigest: tokenDigest(options.token),
  });
  const parts = { spec, sidecar, metadata: metadataOf(options) };
  const pod = helper ? helperPod(parts) : basePod(parts, trainableSpec(spec));
  const runsTrials = plan.role === 'trials';
  return withPlatformAnnotations(membership ? asMember(pod, membership) : pod, {
    scraped: config.scrapeAnnotations && runsTrials,
    losesWork: !helper && !(runsTrials && canSave(options)),
  });
}

/** Only running it shows whether a trainable saves, unless the spec relies on that. */
function canSave({ spec, hasSaved = false }: WorkerPodOptions): boolean {
  const reliesOnIt = spec.checkpoints.every !== undefined || traitsOf(spec.scheduler).needsCheckpoints;
  return spec.storage !== undefined && (hasSaved || reliesOnIt);
}

function trainableSpec(spec: Spec): PodSpec {
  const template = templateOf(spec);
  const trainable = trainableOf(template);
  // A container's own /dev/shm has 64 MiB, too little for data loaders and NCCL. This one counts as the pod's memory.
  const shm = trainable !== undefined && !template.hostIPC && !mountsPath(trainable, SHM_PATH);
  const launched = (container: Container): Container => ({
    ...container,
    command: LAUNCHER_COMMAND,
    volumeMounts: extend(container.volumeMounts, [
      ...sharedMounts(spec),
      ...(shm ? [{ name: VOLUMES.shm, mountPath: SHM_PATH }] : []),
    ]),
  });
  return {
    ...template,
    containers: template.containers.map((container) => (container === trainable ? launched(container) : container)),
    volumes: extend(template.volumes, [
      ...(shm ? [{ name: VOLUMES.shm, emptyDir: { medium: 'Memory' } }] : []),
      ...(spec.code ? [{ name: VOLUMES.code, configMap: { name: spec.code.configMap } }] : []),
    ]),
  };
}

function metadataOf({ owner, name, plan, trialName, config }: WorkerPodOptions): Metadata {
  const child = childMetadata(owner, name);
  return {
    ...child,
    labels: { ...child.labels, [ROLE_LABEL]: plan.role, ...(trialName && { [`${GROUP}/trial`]: trialName }) },
    annotations: { [SIDECAR_ANNOTATION]: config.image, [PLAN_ANNOTATION]: JSON.stringify(plan) },
  };
}

const planSchema = z.object({
  role: z.enum(['trials', 'task', 'helper']),
  slots: z.int().min(0).max(1024),
  single: z.boolean(),
  revision: z.string(),
  attempts: z.array(z.object({ trial: z.int(), attempt: z.int() })).max(1024),
});

/** Undefined for a pod that is not a worker, or whose annotation is invalid. */
export function planOf(pod: Pod): WorkerPlan | undefined {
  try {
    return planSchema.parse(JSON.parse(pod.metadata.annotations?.[PLAN_ANNOTATION] ?? ''));
  } catch {
    return undefined;
  }
}
