import type { SpecInput } from '../../../../operator/api/spec.ts';
import { cached, digestOfFiles } from '../cache.ts';
import { type Replayed, replay } from './replay.ts';
import type { Finished, Study, Task } from './tasks.ts';

export const TRIALS = 60;
/** A scheduler gets the iterations of this many whole trials. */
export const TRAININGS = 20;

/** One way to search. */
export interface Arm {
  /** Whether it needs a task with curves. */
  needsCurves: boolean;
  /** GPSampler costs more than all the others together, so it has fewer seeds. */
  isSlow?: boolean;
  run(task: Task, seed: number): Promise<Finished>;
}

const VERSION = `tunelet-${digestOfFiles('{operator/{search,schedulers,engine}/**/*,e2e/bench/search/real/replay}.ts')}`;

function tunelet(needsCurves: boolean, specFor: (task: Task, seed: number) => Replayed['spec'], saves = true): Arm {
  return {
    needsCurves,
    run(task, seed) {
      const replayed = { spec: { ...specFor(task, seed), search: { seed } }, saves };
      return cached(VERSION, [task.name, replayed], async () => (await replay(task, replayed)).finished);
    },
  };
}

function optuna(sampler: Study['sampler'], pruner: Study['pruner'], parallel: number): Arm {
  const trainings = pruner ? TRAININGS : TRIALS;
  return {
    needsCurves: pruner !== null,
    isSlow: sampler === 'GPSampler',
    run: (task, seed) => task.optuna({ sampler, pruner, trainings, parallel, seed }),
  };
}

function scheduled(scheduler: SpecInput['scheduler'], parallel: number, saves = true): Arm {
  const specFor = ({ iterations }: Task) => ({
    scheduler,
    budget: { totalIterations: TRAININGS * iterations, parallel },
  });
  return tunelet(true, specFor, saves);
}

/** The defaults are a random configuration from this part of their ranking, another for each seed. */
function withDefaults(from: number, to: number, parallel: number): Arm {
  return tunelet(false, ({ parameters, ranked }, seed) => {
    const part = ranked.slice(from * ranked.length, to * ranked.length);
    const values = part[Math.floor(((seed * 0.618) % 1) * part.length)] ?? {};
    return {
      parameters: parameters.map((parameter) => ({ ...parameter, default: values[parameter.name] })),
      budget: { trials: TRIALS, parallel },
    };
  });
}

export function armsAt(parallel: number) {
  return {
    auto: tunelet(false, () => ({ budget: { trials: TRIALS, parallel } })),
    TPESampler: optuna('TPESampler', null, parallel),
    GPSampler: optuna('GPSampler', null, parallel),
    'scheduler.auto': scheduled({ auto: {} }, parallel),
    HyperbandPruner: optuna('TPESampler', 'HyperbandPruner', parallel),
    MedianPruner: optuna('TPESampler', 'MedianPruner', parallel),
    'no scheduler': scheduled(undefined, parallel),
    'scheduler.auto with no checkpoints': scheduled({ auto: {} }, parallel, false),
    asha: scheduled({ asha: {} }, parallel),
    'asha with minIterations 5': scheduled({ asha: { minIterations: 5 } }, parallel),
    'pausing asha': scheduled({ asha: { mode: 'Pause' } }, parallel),
    'good defaults': withDefaults(0, 0.01, parallel),
    'bad defaults': withDefaults(0.75, 1, parallel),
  } satisfies Record<string, Arm>;
}
export type ArmName = keyof ReturnType<typeof armsAt>;
