import { pick, type Random, seeded } from '../../operator/search/random-source.ts';

export const ATTEMPT_STAGES = ['startUp', 'load', 'step', 'save', 'mark', 'exit', 'cleanUp'] as const;
const STAGES = [...ATTEMPT_STAGES, 'task', 'podStart', 'search'] as const;
export type Stage = (typeof STAGES)[number];

/** How many milliseconds a stage takes this time. */
export type Timing = (stage: Stage, trial?: number) => number;

const USUAL_MS: Record<Stage, number> = {
  startUp: 300,
  load: 100,
  step: 900,
  save: 200,
  mark: 2,
  exit: 300,
  cleanUp: 100,
  task: 300,
  podStart: 1500,
  search: 20,
};

/** From longer than the wait for a decision (5 s) to longer than the grace period of a last save (600 s). */
const SLOW_MS = [2000, 2000, 6000, 6000, 6000, 12_000, 45_000, 80_000, 700_000];

/** For an undisturbed run: only steps, pods and the search take time. */
export function plainTiming(random: Random): Timing {
  return (stage) => {
    if (stage !== 'step' && stage !== 'podStart' && stage !== 'search') return 0;
    return Math.ceil(USUAL_MS[stage] / 8) + random.int(USUAL_MS[stage]);
  };
}

/** Some stages are very slow now and then, some trials are slower than others, and all may be shorter than a write. */
export function drawTiming(random: Random): Timing {
  const slowChances = new Map(STAGES.map((stage) => [stage, pick([0, 0, 0, 0.03, 0.3], random)]));
  const scale = pick([1, 1, 1, 1, 0.01], random);
  const speeds = seeded('speeds', random.int(2 ** 31));
  const slowdowns = Array.from({ length: 16 }, () => pick([0.2, 1, 1, 1, 4], speeds));
  return (stage, trial) => {
    if (random.uniform() < (slowChances.get(stage) ?? 0)) return pick(SLOW_MS, random);
    const factor = trial === undefined ? 1 : scale * (slowdowns[trial % slowdowns.length] as number);
    return Math.ceil(factor * (1 + random.int(USUAL_MS[stage])));
  };
}
