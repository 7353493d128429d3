import { pick, type Random } from '../../operator/search/random-source.ts';
import { type ChaosExperiment, INTERVAL, NAME } from './experiment.ts';

// A fault counts only with evidence that it hit. If its pod was ending anyway there is none, so it is repeated.

export interface Hit {
  evidence: string;
  /** The attempt that was given time to save, so that none of its steps may be trained again. */
  drained?: { trial: number; attempt: number };
  /** The crashes that it caused after the first. */
  moreCrashes?: number;
}

export interface Fault {
  /** Each injection may use one of a trial's retries. */
  crash?: true;
  inject(experiment: ChaosExperiment, random: Random): Promise<Hit | undefined>;
}

export interface Target {
  trial: number;
  attempt: number;
  failures: number;
  pod: string;
}

export const nameOf = ({ trial, attempt }: Target): string => `attempt ${attempt} of ${NAME}-${trial}`;

export function reached(experiment: ChaosExperiment, { trial, attempt }: Target): number {
  return experiment.results(trial).findLast((line) => line.attempt === attempt)?.iteration ?? 0;
}

/** An attempt in a healthy pod: with `stepping`, one that has most of an interval ahead; otherwise any. */
export function findTarget(experiment: ChaosExperiment, random: Random, stepping: boolean): Promise<Target> {
  return experiment.until(stepping ? 'a trial that takes steps' : 'a running trial', async (trials) => {
    const healthy = (await experiment.s.pods(NAME))
      .filter(({ metadata }) => !metadata?.deletionTimestamp)
      .filter(({ status }) => status?.containerStatuses?.every(({ state }) => state?.running))
      .map(({ metadata }) => metadata?.name);
    const targets = trials
      .flatMap(({ spec: { number, attempt }, status }) =>
        status?.phase === 'Running' && status.attempt === attempt && status.worker && healthy.includes(status.worker)
          ? [{ trial: number, attempt, failures: status.failures ?? 0, pod: status.worker }]
          : [],
      )
      .filter((target) => !stepping || [1, 2, 3].includes(reached(experiment, target) % INTERVAL));
    return targets.length > 0 && pick(targets, random);
  });
}
