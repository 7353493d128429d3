import { seeded } from '../../operator/search/random-source.ts';
import { drawSpec, type SchedulerName } from './plans.ts';
import { simulate } from './simulate.ts';
import { insist, type World } from './world.ts';

/** Their results do not depend on the order in which trials arrive. */
const DETERMINISTIC: SchedulerName[] = ['none', 'synchronous pbt', 'hyperband', 'replay'];

function resultsOf({ trials }: World): string {
  const results = [...trials.values()]
    .sort((a, b) => a.spec.number - b.spec.number)
    .map(({ spec, status }) => [spec.parameters, status?.phase, status?.value, status?.exploitCount]);
  return JSON.stringify(results);
}

export function trySeed(scheduler: SchedulerName, seed: number): void {
  const spec = drawSpec(scheduler, seeded('spec', seed));
  const mischief = seed % 2 === 0 ? 'faults' : 'edits';
  const world = simulate(spec, seed, mischief);
  if (mischief === 'edits' || !DETERMINISTIC.includes(scheduler)) return;
  const [disturbed, calm] = [resultsOf(world), resultsOf(simulate(spec, seed, 'none'))];
  insist(disturbed === calm, () => `the results differ from an undisturbed run's:\n${disturbed}\n${calm}`);
}

/** What went wrong for each seed that broke a promise. */
export function campaign(scheduler: SchedulerName, first: number, count: number): string[] {
  const failures: string[] = [];
  for (let seed = first; seed < first + count; seed++) {
    try {
      trySeed(scheduler, seed);
    } catch (error) {
      failures.push(`${scheduler}, seed ${seed}: ${(error as Error).message}`);
    }
  }
  return failures;
}
