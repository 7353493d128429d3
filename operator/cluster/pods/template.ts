import { amountOf } from '../../api/quantity.ts';
import type { Spec } from '../../api/spec.ts';
import type { Container, PodSpec } from '../kube/pod.ts';

export const SIDECAR = 'tunelet';

export const VOLUMES = {
  handover: 'tunelet-handover',
  storage: 'tunelet-storage',
  code: 'tunelet-code',
  shm: 'tunelet-shm',
} as const;

export const listOf = <T>(value: T[] | undefined): T[] => (Array.isArray(value) ? value.filter(Boolean) : []);

/** The user's pod spec. Only the API server checks its contents, in a dry run, so nothing here may trust its shape. */
export function templateOf(spec: Spec): PodSpec {
  const given = (spec.template?.spec ?? {}) as Partial<PodSpec>;
  return { ...given, containers: listOf(given.containers) };
}

/** Of a template or a pod. A webhook may have added containers to a pod, so there only one with the launcher counts. */
export function trainableOf({ containers }: PodSpec): Container | undefined {
  const hasLauncher = ({ name, volumeMounts }: Container): boolean =>
    name !== SIDECAR && listOf(volumeMounts).some((mount) => mount.name === VOLUMES.handover);
  const own = containers.some(({ name }) => name === SIDECAR) ? containers.filter(hasLauncher) : containers;
  return own.find(({ name }) => name === 'trainable') ?? own[0];
}

/** A malformed list is left as it is, for the dry run to refuse. */
export function extend<T>(list: T[] | undefined, more: T[]): T[] {
  return Array.isArray(list) ? [...list, ...more] : (list ?? more);
}

export function mountsPath(container: Container, path: string): boolean {
  return listOf(container.volumeMounts).some(({ mountPath }) => `${mountPath}`.replace(/\/$/, '') === path);
}

/** The pod's total resource requests, as the Kubernetes scheduler adds them. A missing request defaults to the limit. */
export function requestsOf(pod: PodSpec): Map<string, number> {
  const requested = (container: Container): [string, number][] =>
    Object.entries({ ...container.resources?.limits, ...container.resources?.requests }).map(([name, quantity]) => [
      name,
      amountOf(quantity),
    ]);
  const inits = listOf(pod.initContainers);
  const total = new Map<string, number>();
  for (const container of [...pod.containers, ...inits.filter(({ restartPolicy }) => restartPolicy === 'Always')]) {
    for (const [name, amount] of requested(container)) total.set(name, (total.get(name) ?? 0) + amount);
  }
  for (const [name, amount] of inits.flatMap(requested)) total.set(name, Math.max(total.get(name) ?? 0, amount));
  return total;
}
