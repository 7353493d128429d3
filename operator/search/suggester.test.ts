import { expect, onTestFinished, test, vi } from 'vitest';
import { asChanges } from './contract.ts';
import { randomScenario } from './fixtures/scenarios.ts';
import { cube, ended, requestOf, search } from './fixtures/searches.ts';
import { suggest } from './index.ts';
import { seeded } from './random-source.ts';
import { Search } from './search.ts';
import { Suggester } from './suggester.ts';

const script = new URL('./fixtures/faulty-thread.ts', import.meta.url);
const [HANGS, CRASHES] = [-1, -2];

function open(options) {
  const suggester = new Suggester(options);
  onTestFinished(() => suggester.close());
  return suggester;
}

/** Only the main thread's timers, so that a test decides when a limit is reached. */
function controlTime() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
}

const historyOf = (trials) => search({ parameters: cube(2), trials }).map((values) => ended(values, values.x0));
const request = requestOf({ algorithm: 'gp', parameters: cube(2), history: historyOf(12) });
const long = requestOf({ algorithm: 'tpe', parameters: cube(2), history: historyOf(1700) });

/** A search's first request, and a later one in which nothing has changed. */
const first = ({ history, ...rest }) => ({ ...rest, kind: 'newTrial', changes: asChanges(history) });
const again = (whole) => ({ ...first(whole), changes: [], prior: undefined });

test('an algorithm that does not learn starts no thread', async () => {
  const [suggester, plain] = [open(), requestOf({ parameters: cube(2) })];
  expect(await suggester.open().answer(first(plain))).toEqual(suggest(plain));
  expect(suggester.threads).toBe(0);
});

test('fits run side by side up to the limit, each caller gets its own answer, and idle threads end', async () => {
  const suggester = open({ maxThreads: 2, idleMs: 1 });
  const requests = [1, 2, 3, 4].map((seed) => ({ ...request, seed }));
  const answers = Promise.all(requests.map((each) => suggester.open().answer(first(each))));
  expect(suggester.threads).toBe(2);
  expect(await answers).toEqual(requests.map(suggest));
  await expect.poll(() => suggester.threads, { timeout: 60_000 }).toBe(0);
});

test("PB2's fit runs in a thread", async () => {
  const suggester = open();
  const history = request.history.map(({ parameters }, iteration) => {
    return { iteration, values: parameters, before: 0, after: parameters.x0 };
  });
  const explore = {
    kind: 'explore',
    parameters: cube(2),
    mutate: ['x0'],
    donorValues: { x0: 0.5, x1: 0.25 },
    history,
    pending: [],
    iteration: 12,
    score: 0,
    random: seeded('explore').state(),
  };
  const answer = suggester.open().answer(explore);
  expect(suggester.threads).toBe(1);
  expect(await answer).toEqual(new Search().answer(explore));
});

test('searches that share threads, and lose them, give what each gives alone', async () => {
  const suggester = open({ maxThreads: 2, script });
  const run = async (seed) => {
    const [scenario, client, alone] = [randomScenario(seed, 'tpe'), suggester.open(), new Search()];
    for (let number = 0; number < 60; number++) {
      const next = scenario.nextRequest();
      if (number === 10 * seed) await expect(client.answer({ ...next, seed: CRASHES })).rejects.toThrow('code 3');
      const values = alone.answer(next);
      expect(await client.answer(number === 10 * seed ? { ...next, changes: [] } : next)).toEqual(values);
      scenario.start(values);
    }
  };
  await Promise.all([1, 2, 3, 4, 5].map(run));
});

test('requests are answered in order, each from the changes up to it', async () => {
  const client = open().open();
  const shorter = { ...long, history: long.history.slice(0, -900) };
  const deletions = first(long)
    .changes.slice(-900)
    .map(({ trial }) => ({ trial, observation: null }));
  const answers = [client.answer(first(long)), client.answer({ ...again(long), changes: deletions })];
  expect(await Promise.all(answers)).toEqual([suggest(long), suggest(shorter)]);
});

test('a long history stays in its thread longer than a short one, and is sent again afterwards', async () => {
  controlTime();
  const suggester = open({ idleMs: 1000 });
  const [small, large] = [suggester.open(), suggester.open()];
  await small.answer(first(request));
  vi.advanceTimersByTime(2000);
  expect(suggester.threads).toBe(0);

  const warm = { ...long, prior: long.history, history: long.history.slice(0, 20), number: 20 };
  await large.answer(first(warm));
  vi.advanceTimersByTime(2000);
  expect(suggester.threads).toBe(1);
  vi.advanceTimersByTime(60_000);
  expect(suggester.threads).toBe(0);
  expect(await large.answer(again(warm))).toEqual(suggest(warm));
  large.close();
  expect(suggester.threads).toBe(0);
});

test('a request past the time limit fails alone, and holds up no search that shared its thread', async () => {
  controlTime();
  const suggester = open({ maxThreads: 2, timeLimitMs: 3000, script });
  const [stuck, moves, stays] = [suggester.open(), suggester.open(), suggester.open()];
  for (const client of [stuck, moves, stays]) await client.answer(first(long));
  expect(suggester.threads).toBe(1);

  const failure = expect(stuck.answer(again({ ...long, seed: HANGS }))).rejects.toThrow('no answer within 3 s');
  const moved = moves.answer(again(long));
  vi.advanceTimersByTime(1000);
  expect(await moved).toEqual(suggest(long));
  vi.advanceTimersByTime(2000);
  await failure;
  expect(suggester.threads).toBe(1);
  for (const client of [stays, stuck]) expect(await client.answer(again(long))).toEqual(suggest(long));
});

test('a fit that throws fails only its own caller', async () => {
  const suggester = open({ maxThreads: 1 });
  const parameters = [{ ...cube(1)[0], grid: true }];
  const [broken, valid] = [{ ...request, parameters }, request].map((each) => suggester.open().answer(first(each)));
  await expect(broken).rejects.toThrow(/"x0"/);
  expect(await valid).toEqual(suggest(request));
});

test('closing one search rejects its waiting requests, and no others', async () => {
  const suggester = open({ maxThreads: 1 });
  const [kept, closed] = [suggester.open(), suggester.open()];
  const answers = Promise.allSettled([kept, closed, closed].map((client) => client.answer(first(request))));
  closed.close();
  expect((await answers).map(({ value, reason }) => value ?? reason.message)).toEqual([
    suggest(request),
    ...Array(2).fill('The search is closed'),
  ]);
});

test('closing rejects what is running, waiting or asked later', async () => {
  const suggester = open({ maxThreads: 1 });
  const ask = () => suggester.open().answer(first(request));
  const earlier = Promise.allSettled([ask(), ask()]);
  await suggester.close();
  expect((await earlier).map(({ reason }) => reason.message)).toEqual(Array(2).fill('The suggester is closed'));
  await expect(ask()).rejects.toThrow('closed');
  expect(suggester.threads).toBe(0);
});
