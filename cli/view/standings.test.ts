import { expect, test } from 'vitest';
import { rankTrials } from '../../analysis/ranking.ts';
import { hasEnded, TRIAL_PHASES } from '../../operator/api/trial.ts';
import { seeded } from '../../operator/search/random-source.ts';
import { Standings } from './standings.ts';

const experiment = { spec: { objectives: [{ metric: 'loss', mode: 'min' }] } };
const trial = (number, status) => ({ spec: { number }, status: { iteration: 1, ...status } });

test('after any updates and deletions, the standings are those of sorting all trials', () => {
  const random = seeded(1);
  const standings = new Standings(experiment);
  const trials = new Map();
  const phases = TRIAL_PHASES.filter((phase) => phase !== 'Running');
  for (let step = 0; step < 4000; step++) {
    // Later the best trial keeps changing, which uses up the leaders that are kept.
    const number = step > 2000 && step % 2 === 0 ? standings.top(1)[0] : random.int(900);
    if (random.uniform() < 0.1) {
      trials.delete(number);
      standings.remove(number);
    } else {
      const value = random.uniform() < 0.1 ? undefined : step + random.int(50);
      trials.set(number, trial(number, { phase: phases[random.int(phases.length)], iteration: random.int(9), value }));
      standings.update(trials.get(number));
    }
    const ranked = rankTrials(experiment, [...trials.values()]);
    const unfinished = ranked.filter(({ status }) => !hasEnded(status.phase));
    expect(standings.top(16)).toEqual(ranked.slice(0, 16).map(({ spec }) => spec.number));
    expect([standings.finished, standings.unfinished, standings.unfinishedIterations]).toEqual([
      ranked.length - unfinished.length,
      unfinished.length,
      unfinished.reduce((sum, { status }) => sum + status.iteration, 0),
    ]);
  }
});

test('running trials are shown however poor they are, but never in place of the best', () => {
  const standings = new Standings(experiment);
  for (let number = 0; number < 1000; number++) {
    standings.update(trial(number, { phase: number < 997 ? 'Succeeded' : 'Running', value: number }));
  }
  expect([standings.top(5), standings.top(2)]).toEqual([
    [0, 1, 997, 998, 999],
    [0, 997],
  ]);
  standings.update(trial(997, { phase: 'Stopped', value: 997 }));
  expect(standings.top(4)).toEqual([0, 1, 998, 999]);
});
