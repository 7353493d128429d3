import { durationSeconds } from '../../operator/api/duration.ts';
import { withRetryOffset } from '../../operator/api/retry-requests.ts';
import { traitsOf } from '../../operator/api/scheduler.ts';
import type { Spec } from '../../operator/api/spec.ts';
import { templateHashOf } from '../../operator/engine/config.ts';
import type { Input } from '../../operator/engine/contract.ts';
import { pick } from '../../operator/search/random-source.ts';
import { outcomeOf } from '../../trial-runner/runner/outcomes.ts';
import type { Kubelet } from './kubelet.ts';
import type { Pod } from './runner/pod.ts';
import type { World } from './world.ts';

/** `faults` leave a deterministic experiment's results as they are. `edits` adds a user who changes the experiment. */
export type Disturbance = 'none' | 'faults' | 'edits';

/** What a fault can reach. */
export interface Target {
  world: World;
  kubelet: Kubelet;
  restartOperator(downMs: number): void;
  cutStream(pod: Pod): void;
  notify(input: Input): void;
}

const MOST_FAULTS = 10;

export function edit(
  { world, notify }: Target,
  change: Partial<Spec>,
  annotations = world.experiment.metadata.annotations,
): void {
  const { experiment } = world;
  const generation = (experiment.metadata.generation ?? 0) + 1;
  const spec = { ...experiment.spec, ...change };
  world.experiment = { ...experiment, spec, metadata: { ...experiment.metadata, generation, annotations } };
  world.history.parallel = Math.max(world.history.parallel, spec.budget.parallel ?? 0);
  notify({ type: 'specChanged', spec, generation, annotations });
}

function editBudget(target: Target, change: (budget: Spec['budget']) => Partial<Spec['budget']>): void {
  const { budget } = target.world.experiment.spec;
  edit(target, { budget: { ...budget, ...change(budget) } });
}

function editTemplate(target: Target): void {
  edit(target, { template: { spec: { revision: ++target.world.history.templateEdits } } });
}

/** Every attempt fails in the new template's pods, until the user has fixed it. */
function applyWrongTemplate(target: Target): void {
  const { world } = target;
  editTemplate(target);
  const outcome = outcomeOf(pick(['OutOfMemory', 'LoadError'] as const, world.random));
  world.wrongTemplates.set(templateHashOf(world.experiment.spec), outcome);
  world.timeline.after(world.random.int(pick([5000, 60_000], world.random)), () => editTemplate(target));
}

/** As `tunelet retry` does it, for all trials or for one. */
function retry(target: Target): void {
  const { experiment, trials, history, random } = target.world;
  const failed = [...trials.values()].filter(
    ({ spec, status }) => status?.phase === 'Failed' && status.attempt === spec.attempt,
  );
  const only = failed.length > 0 && random.int(2) === 0 ? pick(failed, random).spec.number : undefined;
  const named = failed.filter(({ spec }) => spec.number === (only ?? spec.number));
  history.requests.push({ only, failedAttempts: new Map(named.map(({ spec }) => [spec.number, spec.attempt])) });
  const before = experiment.metadata.annotations;
  const annotations = only === undefined ? before : withRetryOffset(withRetryOffset(before, 'all', -1), only, 1);
  edit(target, { retryFailed: (experiment.spec.retryFailed ?? 0) + 1 }, annotations);
}

const POD_FAULTS: ((target: Target, pod: Pod) => void)[] = [
  (target, pod) => target.cutStream(pod),
  ({ kubelet, world }, pod) => kubelet.delete(pod, pick([2000, 30_000], world.random)),
  ({ kubelet }, pod) => kubelet.delete(pod, 0),
  ({ kubelet, world }, pod) => kubelet.fail(pod, pod.lead.running.length > 0 && world.random.int(2) === 0),
  ({ world }, pod) => pod.running.length > 0 && pick(pod.running, world.random).crash(),
];

const restart = (target: Target): void => target.restartOperator(pick([1, 500, 8000], target.world.random));

const OTHER_FAULTS: ((target: Target) => void)[] = [
  restart,
  restart,
  restart,
  (target) => {
    edit(target, { suspend: true });
    target.world.timeline.after(target.world.random.int(6000), () => edit(target, { suspend: false }));
  },
  editTemplate,
  applyWrongTemplate,
  retry,
  (target) => editBudget(target, () => ({ parallel: 1 + target.world.random.int(3) })),
];

const doubled = (duration: string | undefined): string | undefined => duration && `${2 * durationSeconds(duration)}s`;

/** Moves both bounds of the rate, each in or out. A grid keeps its step, so its points move too. */
function editRange(target: Target): void {
  const { experiment, random, history } = target.world;
  const parameters = experiment.spec.parameters.map((parameter) => {
    const [min, max] = [pick([0, 0, 0.25, 0.5], random), pick([0.6, 0.75, 1, 1], random)];
    return { ...parameter, float: { scale: 'linear' as const, ...parameter.float, min, max } };
  });
  history.spaceEdits.push({ time: target.world.timeline.now, parameters });
  edit(target, { parameters });
}

/** As `tunelet add` does it, but sometimes with no room in the budget. */
function addTrial(target: Target): void {
  const { experiment, random } = target.world;
  const { search, budget, scheduler } = experiment.spec;
  if (traitsOf(scheduler).replays) return;
  const initial = [...(search.initial ?? []), { rate: 0.5 + 0.1 * random.uniform() }];
  edit(target, { search: { ...search, initial }, budget: { ...budget, trials: (budget.trials ?? 0) + random.int(2) } });
}

function editConfirm(target: Target): void {
  const { experiment, random } = target.world;
  const { population, replays } = traitsOf(experiment.spec.scheduler);
  if (!population && !replays) edit(target, { confirm: { top: 1 + random.int(2), seeds: 1 + random.int(2) } });
}

const EDITS: ((target: Target) => void)[] = [
  editRange,
  addTrial,
  editConfirm,
  (target) => editBudget(target, ({ trials }) => ({ trials: trials && trials + 1 })),
  (target) => editBudget(target, ({ iterations = 0 }) => ({ iterations: iterations + 2 })),
  (target) =>
    editBudget(target, ({ duration, trialDuration, maxFailedTrials, totalIterations, gpuHours }) => ({
      totalIterations: totalIterations && 2 * totalIterations,
      gpuHours: gpuHours && 2 * gpuHours,
      duration: doubled(duration),
      trialDuration: doubled(trialDuration),
      maxFailedTrials: maxFailedTrials === undefined ? undefined : maxFailedTrials + 1,
    })),
  ({ world, notify }) => {
    if (world.trials.size === 0) return;
    const trial = pick([...world.trials.keys()], world.random);
    world.trials.delete(trial);
    world.history.deleted.add(trial);
    notify({ type: 'trialDeleted', trial });
  },
];

/** Some faults come at any time. Others are aimed at the middle of a stage, which may be too short to be hit by chance. */
export function scheduleFaults(target: Target, disturbance: Exclude<Disturbance, 'none'>): void {
  const { world, kubelet } = target;
  const { timeline, random } = world;
  const general = disturbance === 'edits' ? [...OTHER_FAULTS, ...EDITS] : OTHER_FAULTS;
  const inject = (pod: Pod | undefined): void => {
    const index = random.int(general.length + POD_FAULTS.length);
    if (index < general.length) general[index]?.(target);
    else if (pod) POD_FAULTS[index - general.length]?.(target, pod);
  };
  world.errorRate = pick([0, 0.03, 0.15], random);
  world.searchErrorRate = disturbance === 'edits' ? pick([0, 0, 0, 0, 0.1], random) : 0;

  const { trials = 1, iterations = 1 } = world.experiment.spec.budget;
  const steps = trials * iterations;
  const periodMs = pick([10_000, 25_000, 10_000 + 1000 * steps], random);
  const anyPod = (): Pod | undefined => (kubelet.pods.size > 0 ? pick([...kubelet.pods.values()], random) : undefined);
  for (let left = 1 + random.int(MOST_FAULTS); left > 0; left--)
    timeline.after(random.int(periodMs), () => inject(anyPod()));

  // Only the stored Trial tells a new leader that a paused trial has reached the goal.
  world.onGoal = () => {
    world.onGoal = undefined;
    if (random.int(3) > 0) return;
    timeline.after(0, () => edit(target, { suspend: true }));
    timeline.after(5000, () => restart(target));
    timeline.after(6000, () => edit(target, { suspend: false }));
  };

  const anyOfGroup = (pod: Pod | undefined): Pod | undefined =>
    pod?.place ? pick(kubelet.podsOf(pod.place.worker), random) : pod;
  let aimed = random.int(MOST_FAULTS / 2);
  world.onStage = (pod, stage, milliseconds) => {
    if (aimed === 0 || random.uniform() > (stage === 'step' ? 1 : 3) / (steps + 4)) return;
    aimed--;
    timeline.after(random.int(milliseconds), () => inject(anyOfGroup(kubelet.pods.get(pod))));
  };
}
