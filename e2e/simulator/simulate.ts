import { API_VERSION } from '../../operator/api/names.ts';
import type { Spec } from '../../operator/api/spec.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Snapshot } from '../../operator/engine/contract.ts';
import { pick, type Random, seeded } from '../../operator/search/random-source.ts';
import { Kubelet } from './kubelet.ts';
import { Leader, type Weather } from './leader.ts';
import type { Pod } from './pod.ts';
import { checkEnd } from './promises.ts';
import { Timeline } from './timeline.ts';
import { insist, type World } from './world.ts';

const MOST_STEPS = 50_000;
const STORM_MS = 25_000;

/** `faults` leave a deterministic experiment's results as they are. `edits` add a user who changes what is asked. */
export type Mischief = 'none' | 'faults' | 'edits';

function sourcesFor(world: World): Snapshot['sources'] {
  const trial = { metadata: { name: 'earlier-0' }, status: { checkpoint: '/earlier' } } as Trial;
  const status = { best: { trial: 'earlier-0' } } as World['experiment']['status'];
  return [{ experiment: { ...world.experiment, metadata: { name: 'earlier' }, status }, trials: [trial] }];
}

class Simulation {
  readonly world: World;
  readonly #weather: Weather = { trouble: 0 };
  #leader?: Leader;

  constructor(spec: Spec, random: Random, gpus: number) {
    const metadata = { name: 'sim', namespace: 'default', uid: 'uid', generation: 1 };
    this.world = {
      timeline: new Timeline(),
      random,
      experiment: { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec },
      trials: new Map(),
      deleted: new Set(),
      checkpoints: new Map(),
      attempts: new Map(),
      pods: new Map(),
      schedule: [0, 2, 3].map((iteration) => ({ iteration, parameters: { rate: 0.1 * (iteration + 1) } })),
      parallel: spec.budget.parallel ?? (spec.scheduler?.pbt ? (spec.budget.trials ?? 1) : 1),
      exploits: new Map(),
      kubelet: new Kubelet(
        () => this.world,
        gpus,
        (pod) => this.#leader?.observe(pod),
      ),
    };
  }

  run(mischief: Mischief): void {
    const { timeline, random } = this.world;
    if (mischief !== 'none') {
      const faults = mischief === 'edits' ? [...this.#faults(), ...this.#edits()] : this.#faults();
      this.#weather.trouble = pick([0, 0.03, 0.15], random);
      for (let left = 1 + random.int(10); left > 0; left--) timeline.after(random.int(STORM_MS), pick(faults, random));
    }
    this.#elect();
    for (let steps = 0; timeline.step(); steps++)
      insist(steps < MOST_STEPS + 50 * this.world.trials.size, () => 'the experiment never ends');
    checkEnd(this.world);
  }

  #elect(): void {
    this.#leader ??= new Leader(this.world, this.#weather, sourcesFor(this.world));
  }

  #faults(): (() => void)[] {
    const { pods, random, timeline, kubelet } = this.world;
    const onPod = (act: (pod: Pod) => void) => (): void => {
      if (pods.size > 0) act(pick([...pods.values()], random));
    };
    const restart = (): void => {
      this.#leader?.die();
      this.#leader = undefined;
      timeline.after(pick([1, 500, 8000], random), () => this.#elect());
    };
    return [
      restart,
      restart,
      restart,
      onPod((pod) => this.#leader?.cut(pod)),
      onPod((pod) => kubelet.remove(pod, 2000)),
      onPod((pod) => kubelet.remove(pod, 0)),
      onPod((pod) => kubelet.fail(pod, pod.plan.role === 'trials' && pod.running.length > 0 && random.int(2) === 0)),
      onPod((pod) => pod.running[0]?.crash()),
      () => {
        this.#edit({ suspend: true });
        timeline.after(random.int(6000), () => this.#edit({ suspend: false }));
      },
      () => this.#edit({ template: { spec: { revision: random.int(1000) } } }),
      () => this.#editBudget({ parallel: 1 + random.int(3) }),
    ];
  }

  #edits(): (() => void)[] {
    const { trials, deleted, random } = this.world;
    const budget = (): Spec['budget'] => this.world.experiment.spec.budget;
    return [
      () => this.#editBudget({ trials: (budget().trials ?? 0) + 1 }),
      () => this.#editBudget({ iterations: (budget().iterations ?? 0) + 2 }),
      () => {
        if (trials.size === 0) return;
        const trial = pick([...trials.keys()], random);
        trials.delete(trial);
        deleted.add(trial);
        this.#leader?.hear({ type: 'trialDeleted', trial });
      },
    ];
  }

  #editBudget(change: Partial<Spec['budget']>): void {
    this.world.parallel = Math.max(this.world.parallel, change.parallel ?? 0);
    this.#edit({ budget: { ...this.world.experiment.spec.budget, ...change } });
  }

  #edit(change: Partial<Spec>): void {
    const { experiment } = this.world;
    const generation = (experiment.metadata.generation ?? 0) + 1;
    const spec = { ...experiment.spec, ...change };
    this.world.experiment = { ...experiment, spec, metadata: { ...experiment.metadata, generation } };
    this.#leader?.hear({ type: 'specChanged', spec, generation });
  }
}

/** Runs an experiment to its end under the fault schedule of one seed, and throws at the first broken promise. */
export function simulate(spec: Spec, seed: number, mischief: Mischief): World {
  const random = seeded('faults', seed);
  const simulation = new Simulation(spec, random, mischief === 'none' ? Infinity : pick([1, 2, 8, 8], random));
  simulation.run(mischief);
  return simulation.world;
}
