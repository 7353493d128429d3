import { API_VERSION } from '../../operator/api/names.ts';
import { traitsOf } from '../../operator/api/scheduler.ts';
import { parallelOf, podsOf, type Spec } from '../../operator/api/spec.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Snapshot } from '../../operator/engine/contract.ts';
import { pick, type Random, seeded } from '../../operator/search/random-source.ts';
import { type Disturbance, scheduleFaults, type Target } from './faults.ts';
import { scheduleHang } from './hang-fault.ts';
import { History } from './history.ts';
import { checkEnd } from './invariants/book-keeping.ts';
import { checkComparisons } from './invariants/comparisons.ts';
import { checkDecisions } from './invariants/decisions.ts';
import { checkGoal } from './invariants/goal.ts';
import { checkResults } from './invariants/results.ts';
import { checkFailures } from './invariants/retries.ts';
import { checkSteering } from './invariants/steering.ts';
import { checkWinner } from './invariants/winner.ts';
import { Kubelet } from './kubelet.ts';
import { Leader } from './leader.ts';
import { schedulePartition } from './partition-fault.ts';
import { Timeline } from './timeline.ts';
import { drawTiming, plainTiming, type Stage, type Timing } from './timing.ts';
import { scheduleVolumeFault } from './volume-faults.ts';
import { invariant, type World } from './world.ts';

/** A run is taken to be endless after this many actions, and this many more for each step of the budget. */
const MOST_ACTIONS = 50_000;
const MOST_ACTIONS_PER_STEP = 200;

function createWorld(spec: Spec, random: Random, timing: Timing): World {
  const metadata = { name: 'sim', namespace: 'default', uid: 'uid', generation: 1 };
  const history = new History();
  history.parallel = parallelOf(spec);
  return {
    timeline: new Timeline(),
    random,
    timing,
    history,
    experiment: { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec },
    trials: new Map(),
    checkpoints: new Map(),
    folders: new Map(),
    attempts: new Map(),
    schedule: [0, 2, 3].map((iteration) => ({ iteration, parameters: { rate: 0.1 * (iteration + 1) } })),
    wrongTemplates: new Map(),
    errorRate: 0,
    searchErrorRate: 0,
  };
}

/** The finished experiment that a replay follows. */
function sourcesFor({ experiment }: World): Snapshot['sources'] {
  const name = traitsOf(experiment.spec.scheduler).replays?.experiment;
  if (name === undefined) return [];
  const trial = { metadata: { name: `${name}-0` }, status: { checkpoint: '/earlier' } } as Trial;
  const status = { best: { trial: trial.metadata.name } } as World['experiment']['status'];
  return [{ experiment: { ...experiment, metadata: { name }, status }, trials: [trial] }];
}

/** Starts an operator on a cluster of one node. */
function startCluster(world: World, gpus: number): Target {
  let leader: Leader | undefined;
  const kubelet = new Kubelet(world, gpus, (pod) => leader?.observe(pod));
  const elect = (): void => {
    leader ??= new Leader(world, kubelet, sourcesFor(world));
  };
  world.timeline.after(0, elect);
  return {
    world,
    kubelet,
    restartOperator(downMs) {
      leader?.die();
      leader = undefined;
      world.timeline.after(downMs, elect);
    },
    cutStream: (pod) => leader?.cut(pod),
    notify: (input) => leader?.notify(input),
  };
}

/**
 * Runs an experiment to its end under the fault schedule of one seed, and throws at the first violated invariant.
 * Where `fixedTiming` gives milliseconds, a stage takes that long. `gpus` is for an undisturbed run.
 */
export function simulate(
  spec: Spec,
  seed: number,
  disturbance: Disturbance,
  fixedTiming?: (stage: Stage, trial?: number) => number | undefined,
  gpus = Infinity,
): World {
  const random = seeded('faults', seed);
  const timing = disturbance === 'none' ? plainTiming(random) : drawTiming(random);
  const world = createWorld(spec, random, (stage, trial) => fixedTiming?.(stage, trial) ?? timing(stage, trial));
  // Room for some whole trials, and perhaps for a part of another.
  const room = (): number => pick([1, 2, 8, 8], random) * podsOf(spec) + seeded('room', seed).int(podsOf(spec));
  const cluster = startCluster(world, disturbance === 'none' ? gpus : room());
  if (disturbance !== 'none') {
    scheduleFaults(cluster, disturbance);
    scheduleHang(cluster, seeded('hang', seed));
    scheduleVolumeFault(cluster, seeded('volume', seed));
    schedulePartition(cluster, seeded('partition', seed));
  }

  for (let actions = 0; world.timeline.step(); actions++) {
    const steps = 4 * world.trials.size * (world.experiment.spec.budget.iterations ?? 1);
    invariant(actions < MOST_ACTIONS + MOST_ACTIONS_PER_STEP * steps, () => 'the experiment never ends');
  }
  checkEnd(world, [...cluster.kubelet.pods.keys()]);
  checkResults(world);
  checkFailures(world);
  checkDecisions(world);
  checkWinner(world);
  checkComparisons(world);
  checkGoal(world);
  checkSteering(world);
  return world;
}
