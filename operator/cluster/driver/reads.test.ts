import { expect, test } from 'vitest';
import { trialOf } from '../fixtures/controller.ts';
import { contextOn, scripted } from '../fixtures/loopback.ts';
import { owner, specWith } from '../fixtures/pods.ts';
import { readSources } from './sources.ts';
import { forEachTrial } from './trial-reads.ts';

const objectives = [{ metric: 'score', mode: 'max' }];

test('each page of Trials is visited before the next is requested, and other work runs within a page', async () => {
  const { api, requests } = await scripted(({ query }) => {
    const from = Number(query.continue ?? 0);
    const items = Array.from({ length: 500 }, (_, index) => trialOf(from + index));
    const copy = { ...items[0], metadata: { ...items[0].metadata, name: 'copy' } };
    return [200, { items: [...items, copy], metadata: { continue: from === 0 ? '500' : undefined } }];
  });
  const pagesRequested = [];
  let visitedBeforeOtherWork: number;
  await forEachTrial(api, owner, () => {
    if (pagesRequested.push(requests.length) === 1)
      setImmediate(() => (visitedBeforeOtherWork = pagesRequested.length));
  });
  expect(pagesRequested).toEqual([...Array(500).fill(1), ...Array(500).fill(2)]);
  expect(visitedBeforeOtherWork).toBeLessThan(100);
});

async function sourcesFor(spec) {
  const marks = [{ attempt: 0, iteration: 1, value: 1 }];
  const status = { value: 1, marks, metrics: { score: 1, other: 2 }, curve: [[1, 1]], checkpoint: '/c' };
  const trials = [10, 2].map((number) => trialOf(number, status));
  const source = { metadata: owner, spec: specWith(), status: { phase: 'Succeeded', best: { trial: 'run-2' } } };
  const { api, requests } = await scripted(({ path }) => {
    if (path.endsWith('/trials')) return [200, { items: trials, metadata: {} }];
    return [200, trials.find(({ metadata }) => path.endsWith(metadata.name)) ?? source];
  });
  const { sources } = await readSources(contextOn(api).context, specWith({ objectives, ...spec }));
  return { trials: sources[0].trials, paths: requests.map(({ path }) => path.split('/').at(-1)) };
}

test('a warm start keeps the parameters and the objectives of each trial, in the order of their numbers', async () => {
  const { trials } = await sourcesFor({ search: { warmStart: ['run'] } });
  expect(trials.map(({ spec }) => spec.parameters)).toEqual([{ x: 2 }, { x: 10 }]);
  expect(trials[0].status).toEqual({
    phase: 'Succeeded',
    reason: 'Returned',
    attempt: 0,
    iteration: 1,
    value: 1,
    marks: [{ attempt: 0, iteration: 1, value: 1 }],
    metrics: { score: 1 },
  });
});

test.for([
  [undefined, 'run-2'],
  ['run-10', 'run-10'],
])('a replay of the trial %s reads only %s', async ([trial, name]) => {
  const { trials, paths } = await sourcesFor({ scheduler: { replay: { experiment: 'run', trial } } });
  expect(trials.map(({ metadata, status }) => [metadata.name, status.checkpoint])).toEqual([[name, '/c']]);
  expect(paths).toEqual(['run', name]);
});
