import type { PodSpec } from '../kube/pod.ts';
import { requestsOf } from './template.ts';

/** A device class that gives GPUs or MIG slices, such as `gpu.nvidia.com`. */
const GPU_CLASS = /(^|[.-])(v?gpus?|mig)([.-]|$)/;
const CLASS_RESOURCE = 'deviceclass.resource.kubernetes.io/';
const GPU_RESOURCE = /\/(v?gpu|mig-)|^gpu\.intel\.com\/(i915|xe)$/;
/** Schedulers that share a GPU have further resources for how much of it a pod gets, such as `nvidia.com/gpumem`. */
const GPU_MEASURE = /\/v?gpu[.-]?(mem|core|util|percent|ratio|milli|share-?mem)/;

export const isGpuClass = (name: string): boolean => GPU_CLASS.test(name);

function countsGpus(resource: string): boolean {
  if (resource.startsWith(CLASS_RESOURCE)) return isGpuClass(resource.slice(CLASS_RESOURCE.length));
  return GPU_RESOURCE.test(resource) && !GPU_MEASURE.test(resource);
}

/** The GPUs that the pod's containers ask for by name. A MIG slice or a shared GPU counts as one. */
export function gpusOf(pod: PodSpec): number {
  return requestsOf(pod)
    .entries()
    .reduce((sum, [name, amount]) => (countsGpus(name) ? sum + amount : sum), 0);
}
