import { commandResultRate } from './command-output.ts';
import { longestPause, shareInSteps, startRate, stepsPerSecond } from './figures.ts';
import { killedNode } from './killed-node.ts';
import { peakMemoryOfOperator, rateBesideMedian } from './large-cluster.ts';
import type { Variant } from './large-experiment.ts';
import { cpuGrowth, peakMemoryOfRun } from './large-local.ts';
import * as cluster from './on-cluster.ts';
import { runLocally, runRay, runUnderExec } from './on-this-machine.ts';
import { podStart } from './pod-start.ts';
import type { Run, Step, Workload } from './workload.ts';

/** Makes a default size larger or smaller, but never too small to give a rate. */
export type Scale = (size: number) => number;

export interface Measurement {
  onCluster?: boolean;
  /** How many nodes its cluster has, if not one. */
  nodes?: number;
  /** Too long to repeat. */
  once?: boolean;
  /** Taken once, after all rounds, because it leaves the cluster busy. */
  last?: boolean;
  take(size: Scale): Promise<Record<string, number>>;
}

// Each tuner gets enough trials to fill some seconds. So the sizes differ, but the work of one trial is the same.
const oneStep = (trials: number, reuse: Workload['reuse'], slots = 2): Workload => ({
  ...{ trials, reuse, slots },
  ...{ iterations: 1, stepSeconds: 0 },
});
const results = (iterations: number): Workload => ({ ...oneStep(2, 'Process'), iterations });
const population = (iterations: number): Workload => ({
  ...oneStep(4, 'Process', 4),
  ...{ iterations: Math.max(6, iterations), stepSeconds: 0.5, pbtInterval: 2 },
});

type Figure = (run: Run) => number;
const ray = (workload: (size: Scale) => Workload, figure: Figure = stepsPerSecond, env = {}): Measurement => ({
  take: async (size) => ({ value: figure(await runRay(workload(size), env)) }),
});
const local = (workload: (size: Scale) => Workload): Measurement => ({
  take: async (size) => ({ value: stepsPerSecond(await runLocally(workload(size))) }),
});
const underExec = (workload: (size: Scale) => Workload): Measurement => ({
  take: async (size) => ({ value: stepsPerSecond(await runUnderExec(workload(size))) }),
});
const inCluster = (workload: (size: Scale) => Workload, figure: Figure = stepsPerSecond): Measurement => ({
  onCluster: true,
  take: (size) => cluster.inNamespace(async (s) => ({ value: figure(await cluster.runOnCluster(s, workload(size))) })),
});
const growth = (variant: Variant): Measurement => ({
  once: true,
  take: (size) =>
    cpuGrowth(variant, { trials: size(100_000), warmUp: size(500), window: size(1000), margin: size(100) }),
});

/** They are taken in this order in each round, so the two tuners alternate. */
export const MEASUREMENTS = {
  // First, before any load has grown the operator's heap.
  'at rest': {
    onCluster: true,
    once: true,
    take: (size) => cluster.inNamespace((s) => cluster.memoryAtRest(s, size(15))),
  },

  'local, Process': local((size) => oneStep(size(2000), 'Process')),
  'exec, Process': underExec((size) => oneStep(size(2000), 'Process')),
  'Ray, reuse_actors': ray((size) => oneStep(size(300), 'Process')),
  'cluster, Process': inCluster((size) => oneStep(size(2000), 'Process')),

  'local, Pod': local((size) => oneStep(size(100), 'Pod')),
  'exec, Pod': underExec((size) => oneStep(size(100), 'Pod')),
  'Ray, default': ray((size) => oneStep(size(6), 'Pod')),
  'cluster, Pod': inCluster((size) => oneStep(size(80), 'Pod')),

  'Ray results, default': ray((size) => results(size(600))),
  'local results': local((size) => results(size(20_000))),
  'exec results': underExec((size) => results(size(20_000))),
  'Ray results, buffered': ray((size) => results(size(1500)), stepsPerSecond, { TUNE_RESULT_BUFFER_LENGTH: '100' }),
  'cluster results': inCluster((size) => results(size(20_000))),

  'exec, one trial': {
    async take() {
      const began = Date.now() / 1000;
      return { value: (await runUnderExec(oneStep(1, 'Process'))).ended - began };
    },
  },

  'command results': { take: async (size) => ({ value: await commandResultRate(size(100_000)) }) },

  'Ray PBT, reuse_actors': ray((size) => population(size(20)), shareInSteps),
  'cluster PBT': inCluster((size) => population(size(20)), shareInSteps),

  'one GPU': {
    onCluster: true,
    take: (size) =>
      cluster.inNamespace((s) =>
        cluster.withOneGpu(s, async () => ({
          jobs: await cluster.emptyJobRate(s, size(10)),
          trials: startRate((await cluster.runOnCluster(s, oneStep(size(15), 'Never', 1), 1)).steps),
        })),
      ),
  },

  'pod start': { onCluster: true, take: (size) => cluster.inNamespace((s) => podStart(s, size(7))) },

  'many trials': {
    onCluster: true,
    once: true,
    take: (size) =>
      cluster.inNamespace(async (s) => {
        const { steps } = await cluster.runOnCluster(s, oneStep(size(10_000), 'Process'));
        const kept = startRate(steps.slice(-size(1000))) / startRate(steps.slice(0, size(1000)));
        return { kept, memory: await cluster.operatorMemory(s, 'VmHWM') };
      }),
  },

  'many experiments': {
    onCluster: true,
    once: true,
    take: (size) =>
      cluster.inNamespace(async (s) => {
        const workload = oneStep(40, 'Process', 1);
        const names = Array.from({ length: size(50) }, (_, index) => `bench-${index}`);
        const before = await cluster.operatorWrites(s);
        const running = await cluster.timesOfRunning(s);
        await cluster.submit(s, names, workload);
        let [first, ours, pause] = [0, 0, 0];
        for (const name of names) {
          const { steps } = await cluster.collect(s, name, workload);
          // A pod's first trial needs no operator. Its second has to wait until the kubelet has shown the pod's address.
          first = Math.max(first, longestPause(steps.slice(0, 2)));
          const [one, two] = steps as [Step, Step];
          ours = Math.max(ours, two.began - Math.max(one.ended, running.get(name) ?? 0));
          pause = Math.max(pause, longestPause(steps.slice(1)));
        }
        return {
          first,
          ours,
          pause,
          writes: ((await cluster.operatorWrites(s)) - before) / (names.length * workload.trials),
        };
      }),
  },

  'killed node': {
    onCluster: true,
    nodes: 3,
    once: true,
    take: (size) => cluster.inNamespace((s) => killedNode(s, size(6))),
  },

  'growth, random': growth('random'),
  'growth, asha': growth('asha'),
  'growth, median': growth('median'),
  'growth, auto': growth('auto'),
  'large run': { once: true, take: async (size) => ({ value: await peakMemoryOfRun(size(100_000)) }) },

  neighbour: {
    onCluster: true,
    once: true,
    take: (size) => rateBesideMedian({ ...population(size(400)), stepSeconds: 0.05, synchronous: true }, size(10_000)),
  },

  'large operator': {
    onCluster: true,
    last: true,
    take: async (size) => ({ value: await peakMemoryOfOperator(size(99_000), size(100_000)) }),
  },
} satisfies Record<string, Measurement>;

export type MeasurementName = keyof typeof MEASUREMENTS;
