import { hasOverallLimit } from '../../operator/api/spec.ts';
import { learns } from '../../operator/search/index.ts';
import { seeded } from '../../operator/search/random-source.ts';
import { hasClass } from '../../reasons/table.ts';
import { drawSpec } from './plans.ts';
import { simulate } from './simulate.ts';
import { invariant, type World } from './world.ts';

/** A trial that fails for one of these ends the experiment, wherever the others are then. */
const ENDS_ALL = ['ReplayFailed', 'CannotCheckpoint'];

/** Whether the results can depend neither on time, nor on the order in which trials arrive, nor on a fault's crash. */
function isRepeatable({ experiment, history, trials }: World): boolean {
  const { budget, objectives, confirm } = experiment.spec;
  const { search, reason } = experiment.status ?? {};
  if (hasOverallLimit(budget) || budget.trialDuration || objectives[0]?.goal !== undefined) return false;
  // Repeats begin when no other trial runs, also if one has failed and is retried later.
  if (confirm) return false;
  if (!search || learns(search.algorithm) || reason === 'TooManyFailures') return false;
  // A restart can lose the mark of a replaced member, which PB2's model would have been fitted to.
  if (history.explored && history.operatorRestarted) return false;
  const crashed = [...trials.values()].some(
    ({ status }) => hasClass(status?.reason, 'crash') || ENDS_ALL.includes(status?.reason ?? ''),
  );
  // A barrier does not wait for a failed trial, so the others are compared without it.
  return !crashed && history.decisionPoints.every(({ points }) => !points || (points.barrier && !history.lostATrial));
}

function resultsOf({ trials }: World): string {
  const results = [...trials.values()]
    .sort((a, b) => a.spec.number - b.spec.number)
    .map(({ spec, status }) => [spec.parameters, status?.phase, status?.value, status?.exploitCount]);
  return JSON.stringify(results);
}

/** Even seeds bring only faults, and odd ones a user's edits too. Throws at a violated invariant. */
export function runSchedule(plan: string, seed: number): World {
  const spec = drawSpec(plan, seeded('spec', seed));
  const disturbance = seed % 2 === 0 ? 'faults' : 'edits';
  const world = simulate(spec, seed, disturbance);
  if (disturbance === 'edits' || !isRepeatable(world)) return world;
  const [disturbed, undisturbed] = [resultsOf(world), resultsOf(simulate(spec, seed, 'none'))];
  invariant(
    disturbed === undisturbed,
    () => `the results differ from an undisturbed run's:\n${disturbed}\n${undisturbed}`,
  );
  return world;
}

/** What went wrong, for each seed that violated an invariant. */
export function campaign(plan: string, first: number, count: number): string[] {
  const failures: string[] = [];
  for (let seed = first; seed < first + count; seed++) {
    try {
      runSchedule(plan, seed);
    } catch (error) {
      failures.push(`${plan}, seed ${seed}: ${(error as Error).message}`);
    }
  }
  return failures;
}
