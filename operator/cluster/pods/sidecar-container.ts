import type { V1SecurityContext, V1VolumeMount } from '@kubernetes/client-node';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import {
  type Boot,
  CODE_MOUNT,
  type GroupPlace,
  HANDOVER_PATH,
  LAUNCHER_SOURCE,
  SIDECAR_COMMAND,
  SIDECAR_ENV,
  SIDECAR_PORT,
} from '../../../trial-runner/protocol/pod.ts';
import { amountOf } from '../../api/quantity.ts';
import type { Spec } from '../../api/spec.ts';
import type { SidecarConfig } from '../config.ts';
import type { Container, PodSpec } from '../kube/pod.ts';
import { gpusOf } from './gpus.ts';
import { sidecarResources } from './sidecar-resources.ts';
import { SIDECAR, templateOf, trainableOf, VOLUMES } from './template.ts';

/** Linux refuses a variable over 128 KiB. */
const MAX_BOOT_CHARACTERS = 96 * 1024;
const DEFAULT_GRACE_SECONDS = 30;

export interface SidecarOptions {
  spec: Spec;
  helper: boolean;
  group?: GroupPlace;
  boot?: Boot;
  tokenDigest: string;
  config: SidecarConfig;
}

/** The volumes that the sidecar and the trainable both mount, at the same paths. */
export function sharedMounts(spec: Spec): V1VolumeMount[] {
  return [
    { name: VOLUMES.handover, mountPath: HANDOVER_PATH },
    { name: VOLUMES.storage, mountPath: VOLUME_PATH, subPath: spec.storage?.subPath },
  ];
}

/** The sidecar's image with its security settings, whichever command it runs. */
export function baseSidecar(spec: Spec, config: Pick<SidecarConfig, 'image' | 'pullPolicy' | 'resources'>): Container {
  return {
    name: SIDECAR,
    image: config.image,
    imagePullPolicy: config.pullPolicy,
    resources: sidecarResources(spec, config.resources),
    securityContext: {
      ...identity(templateOf(spec)),
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: mayHaveSeccomp(spec) ? { type: 'RuntimeDefault' } : undefined,
    },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
}

export function sidecarContainer(options: SidecarOptions): Container {
  const { spec, helper, config } = options;
  const code = spec.code && !helper ? [{ name: VOLUMES.code, mountPath: CODE_MOUNT, readOnly: true }] : [];
  return {
    ...baseSidecar(spec, config),
    command: SIDECAR_COMMAND,
    env: environment(options),
    ports: [{ name: 'tunelet-metrics', containerPort: SIDECAR_PORT }],
    volumeMounts: [...sharedMounts(spec), ...code],
    // The kubelet starts the next container only after this hook, which saves the seconds of an init container.
    lifecycle: helper ? undefined : { postStart: { exec: { command: [LAUNCHER_SOURCE, 'install', HANDOVER_PATH] } } },
  };
}

/** The trainable's user when the template names one, since that user is known to be able to write the volume. */
function identity(template: PodSpec): V1SecurityContext {
  const { runAsUser, runAsGroup } = { ...template.securityContext, ...trainableOf(template)?.securityContext };
  return { runAsUser, runAsGroup, runAsNonRoot: runAsUser !== 0 };
}

/** OpenShift's `anyuid` refuses every profile. A template without one cannot meet Pod Security `restricted` anyway. */
function mayHaveSeccomp(spec: Spec): boolean {
  const template = templateOf(spec);
  return !spec.template || [template, ...template.containers].some((part) => part.securityContext?.seccompProfile);
}

function environment({ spec, helper, group, boot, tokenDigest, config }: SidecarOptions): Container['env'] {
  const template = templateOf(spec);
  const resources = helper ? undefined : trainableOf(template)?.resources;
  const encoded = boot && Buffer.from(JSON.stringify(boot)).toString('base64');
  const literals = {
    [SIDECAR_ENV.tokenDigest]: tokenDigest,
    [SIDECAR_ENV.boot]: encoded && encoded.length <= MAX_BOOT_CHARACTERS ? encoded : undefined,
    [SIDECAR_ENV.helper]: helper || undefined,
    [SIDECAR_ENV.group]: group && JSON.stringify({ rank: group.rank, size: group.size, key: group.key }),
    [SIDECAR_ENV.grace]: (helper ? undefined : template.terminationGracePeriodSeconds) ?? DEFAULT_GRACE_SECONDS,
    [SIDECAR_ENV.cpus]: amountOf(resources?.limits?.cpu ?? resources?.requests?.cpu) || undefined,
    [SIDECAR_ENV.gpus]: gpusOf({ containers: [{ name: 'trainable', resources }] }) || undefined,
    [SIDECAR_ENV.memory]: resources?.limits?.memory,
    [SIDECAR_ENV.prometheusUrl]: config.prometheusUrl,
    [SIDECAR_ENV.prometheusSendToken]: config.prometheusSendToken || undefined,
  };
  return [
    { name: SIDECAR_ENV.podUid, valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } },
    { name: SIDECAR_ENV.podName, valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ...(group ? [{ name: SIDECAR_ENV.podAddress, valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }] : []),
    ...Object.entries(literals).flatMap(([name, value]) => (value === undefined ? [] : [{ name, value: `${value}` }])),
  ];
}
