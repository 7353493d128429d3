import { expect, test } from 'vitest';
import { problemsOf } from './checks.ts';
import { FAULT_KINDS } from './faults.ts';
import { scheduleOf } from './run.ts';

const line = (attempt, iteration, before, link, rate) => ({ attempt, iteration, metrics: { before, link, rate } });

/** Trial 0 is evicted after its first step. Trial 1 takes it as a donor at iteration 2, and is later killed. */
function correctRun() {
  const exploit = { iteration: 2, attempt: 1, donor: 'a', donorAttempt: 1, donorIteration: 2, parameters: { rate: 3 } };
  const trial = (name, spec, link, status) => ({
    metadata: { name },
    spec,
    status: { phase: 'Succeeded', iteration: 4, metrics: { link }, ...status },
  });
  const ended = () => ({
    experiment: {
      status: { phase: 'Succeeded', best: { trial: 'a', value: 1, checkpointValue: 1, checkpointIteration: 4 } },
    },
    trials: [
      trial('a', { number: 0, parameters: { rate: 1 } }, 14),
      trial('b', { number: 1, parameters: { rate: 3 }, initialParameters: { rate: 2 } }, 24, { exploitCount: 1 }),
    ],
  });
  const disturbed = ended();
  disturbed.trials[1].status.failures = 1;
  return {
    ...disturbed,
    undisturbed: ended(),
    results: [
      [line(0, 1, 0, 11, 1), line(1, 2, 11, 12, 1), line(1, 3, 12, 13, 1), line(1, 4, 13, 14, 1)],
      [
        line(0, 1, 0, 21, 2),
        line(0, 2, 21, 22, 2),
        line(1, 3, 12, 23, 3),
        line(2, 3, 12, 23, 3),
        line(2, 4, 23, 24, 3),
      ],
    ],
    exploits: [[], [exploit]],
    saved: [{ link: 14 }, { link: 24 }],
    winner: { checkpoint: { link: 14, score: 1 }, model: { link: 14, score: 1 } },
    hits: [{ drained: { trial: 0, attempt: 0 } }],
    kills: 1,
  };
}

test('a correct run has no problem', () => {
  expect(problemsOf(correctRun())).toEqual([]);
});

test.each([
  ['a gap', (run) => run.results[0].splice(2, 1), /attempt 1, iteration 4 does not follow/],
  ['lost last results', (run) => run.results[0].pop(), /has the results of 3/],
  ['a child with its own weights', (run) => run.results[1].splice(2, 1, line(1, 3, 22, 23, 3)), /iteration 2 of a/],
  ["a child with its donor's rate", (run) => run.results[1].splice(2, 1, line(1, 3, 12, 23, 1)), /rate 1, not 3/],
  [
    'a child that starts from the beginning',
    (run) => run.results[1].splice(2, 1, line(1, 1, 0, 23, 3)),
    /follows neither/,
  ],
  ['a forgotten exploit', (run) => run.exploits[1].pop(), /counts 1 exploits, and showed 0/],
  ['a step lost to an eviction', (run) => run.results[0].splice(1, 0, line(1, 1, 0, 11, 1)), /trained again/],
  ['a retry for an eviction', (run) => Object.assign(run.trials[0].status, { failures: 1 }), /2 retries were used/],
  ['a lost checkpoint', (run) => run.saved.pop(), /checkpoint of trial 1/],
  ['a model from an earlier step', (run) => Object.assign(run.winner.model, { score: 0.5 }), /best model scores 0.5/],
  ['no model', (run) => delete run.winner.model, /best model scores undefined/],
  [
    'a checkpoint from an earlier step',
    (run) => Object.assign(run.winner.checkpoint, { link: 13 }),
    /1 at iteration 3/,
  ],
  [
    'a false warning',
    (run) => Object.assign(run.experiment.status, { warnings: [{ reason: 'CheckpointBehind' }] }),
    /CheckpointBehind is false/,
  ],
  ['a different result', (run) => Object.assign(run.undisturbed.trials[0].status, { value: 5 }), /value of trial 0/],
])('%s is caught', (_, damage, problem) => {
  const run = correctRun();
  damage(run);
  expect(problemsOf(run).join('\n')).toMatch(problem);
});

test('a seed fixes the order of the faults, and each round has every kind', () => {
  const schedule = scheduleOf({ seed: 3, faults: 50 });
  expect(schedule).toHaveLength(50);
  expect(schedule).toEqual(scheduleOf({ seed: 3, faults: 50 }));
  expect(schedule).not.toEqual(scheduleOf({ seed: 4, faults: 50 }));
  expect(schedule.slice(FAULT_KINDS.length, 2 * FAULT_KINDS.length).sort()).toEqual(FAULT_KINDS.toSorted());
});
