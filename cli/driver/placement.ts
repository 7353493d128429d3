import { availableParallelism } from 'node:os';
import type { Experiment } from '../../operator/api/experiment.ts';
import { IGNORE_ANNOTATION } from '../../operator/api/ignored-warnings.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import { amountOf } from '../../operator/api/quantity.ts';
import { isMap } from '../../operator/api/rules/findings.ts';
import { traitsOf } from '../../operator/api/scheduler.ts';
import { podsOf, type Spec } from '../../operator/api/spec.ts';
import { type Place, validateSpec } from '../../operator/api/validate.ts';
import type { Container } from '../../operator/cluster/kube/pod.ts';
import { gpusOf } from '../../operator/cluster/pods/gpus.ts';
import { templateOf, trainableOf } from '../../operator/cluster/pods/template.ts';
import { visibleGpus } from '../../operator/local/gpus.ts';
import { InputError, invalidInput } from '../files/input-error.ts';
import type { Manifest } from '../files/manifests.ts';
import { type ClusterFile, withAnyTrainable } from './cluster-file.ts';
import { onRanks, spansPods } from './on-ranks.ts';
import { emit, IDENTITY_ANNOTATION, type RunRequest } from './protocol.ts';

// Joins what a program asks for with the place where it runs.

const GPU = 'nvidia.com/gpu';
const MAX_SLOTS = 64;
/** So that three trials fit where each asks for 0.333 or 1 / 3. */
const fitting = (amount: number, share: number): number => Math.max(1, Math.floor(amount / share + 1e-6));

function validated(spec: Manifest | Spec, place: Place): Spec {
  const validation = validateSpec(spec, place);
  if (!validation.ok) throw invalidInput('the search cannot be run', validation.errors);
  return validation.spec;
}

/** What the trials have between them, under Ray's names. */
export function resourcesOf(file: ClusterFile | undefined): Record<string, number> {
  if (!file) return { CPU: availableParallelism(), GPU: visibleGpus().length };
  const spec = validated(withAnyTrainable(file.spec), 'cluster');
  const pods = Math.ceil((spec.budget.parallel ?? 1) / spec.workers.trialsPerPod) * podsOf(spec);
  const { limits, requests } = trainableOf(templateOf(spec))?.resources ?? {};
  return { CPU: pods * Math.max(1, amountOf(limits?.cpu ?? requests?.cpu)), GPU: pods * gpusOf(templateOf(spec)) };
}

export function experimentFor(request: RunRequest, name: string, file?: ClusterFile): Experiment {
  const given = structuredClone(request.spec);
  for (const [field, value] of Object.entries(structuredClone(file?.spec ?? {}))) {
    const own = given[field];
    given[field] = isMap(own) && isMap(value) ? { ...own, ...value } : value;
  }
  given.template ??= { spec: { containers: [{ name: 'trainable' }] } };
  const place = file ? 'cluster' : 'local';
  const chosenReuse = isMap(file?.spec.workers) ? file.spec.workers.reuse : undefined;
  const spec = validated(spansPods(given) ? onRanks(given, request.isClass ?? false, chosenReuse) : given, place);
  const container = trainableOf(templateOf(spec)) as Container;
  const variables = Object.entries(request.env).map(([variable, value]) => ({ name: variable, value }));
  if (variables.length > 0) container.env = [...(container.env ?? []), ...variables];
  if (request.needs) {
    const slotsAreSet = spansPods(given) || (isMap(given.workers) && 'trialsPerPod' in given.workers);
    giveGpus(spec, container, request.needs.gpu / podsOf(spec), slotsAreSet);
    spec.budget.parallel = parallelFor(spec, request.needs, place);
    spec.workers.trialsPerPod = Math.min(spec.workers.trialsPerPod, spec.budget.parallel);
  }
  // The command has no placeholder, since the function gets the whole config.
  const ignored = spansPods(given) && { [IGNORE_ANNOTATION]: 'UnusedParameter' };
  const metadata = { name, annotations: { [IDENTITY_ANNOTATION]: request.identity, ...ignored } };
  return { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec: validated(spec, place) };
}

function giveGpus(spec: Spec, container: Container, wanted: number, slotsAreSet: boolean): void {
  if (wanted === 0) return;
  const hasClaims = Boolean(container.resources?.claims?.length);
  if (gpusOf(templateOf(spec)) === 0 && !hasClaims) {
    const limits = { ...container.resources?.limits, [GPU]: String(Math.ceil(wanted)) };
    container.resources = { ...container.resources, limits };
  }
  const gpus = gpusOf(templateOf(spec)) || Math.ceil(wanted);
  if (gpus < wanted) throw new InputError(`a trial asks for ${wanted} GPUs, but the template gives a pod ${gpus}`);
  // Trials in one pod see the same GPUs, so only a single one is shared.
  if (!slotsAreSet && gpus === 1 && spec.workers.reuse !== 'Never')
    spec.workers.trialsPerPod = Math.min(MAX_SLOTS, fitting(gpus, wanted));
}

function parallelFor(spec: Spec, needs: NonNullable<RunRequest['needs']>, place: Place): number {
  const { trials = Infinity, parallel } = spec.budget;
  const atMost = Math.min(trials, needs.atMost ?? Infinity);
  // A local run lowers this further to what its GPUs fit.
  if (place === 'local') return Math.min(atMost, fitting(needs.machineCpus, needs.cpu || 1));
  if (parallel ?? needs.atMost ?? traitsOf(spec.scheduler).defaultParallel === 'all')
    return Math.min(atMost, parallel ?? Infinity);
  if (trials > spec.workers.trialsPerPod)
    emit({ type: 'message', text: 'note: one pod runs at a time; set budget.parallel in the file of --on for more' });
  return Math.min(trials, spec.workers.trialsPerPod);
}
