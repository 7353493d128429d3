import { expect, onTestFinished, test } from 'vitest';
import { cube, ended, requestOf, search } from './fixtures/searches.ts';
import { suggest } from './index.ts';
import { Suggester } from './suggester.ts';

function open(options) {
  const suggester = new Suggester(options);
  onTestFinished(() => suggester.close());
  return suggester;
}

const history = search({ parameters: cube(2), trials: 12 }).map((values) => ended(values, values.x0));
const request = requestOf({ algorithm: 'gp', parameters: cube(2), history });

test('an algorithm that does not learn starts no thread', async () => {
  const [suggester, plain] = [open(), requestOf({ parameters: cube(2) })];
  expect(await suggester.suggest(plain)).toEqual(suggest(plain));
  expect(suggester.threads).toBe(0);
});

test('fits run side by side up to the limit, each caller gets its own answer, and idle threads end', async () => {
  const suggester = open({ maxThreads: 2, idleMs: 1 });
  const requests = [1, 2, 3, 4].map((seed) => ({ ...request, seed }));
  const answers = Promise.all(requests.map((each) => suggester.suggest(each)));
  expect(suggester.threads).toBe(2);
  expect(await answers).toEqual(requests.map(suggest));
  await expect.poll(() => suggester.threads, { timeout: 60_000 }).toBe(0);
});

test('a fit that throws fails only its own caller', async () => {
  const suggester = open({ maxThreads: 1 });
  const parameters = [{ ...cube(1)[0], grid: true }];
  const [broken, sound] = [suggester.suggest({ ...request, parameters }), suggester.suggest(request)];
  await expect(broken).rejects.toThrow(/"x0"/);
  expect(await sound).toEqual(suggest(request));
});

test('closing rejects what is running, waiting or asked later', async () => {
  const suggester = open({ maxThreads: 1 });
  const earlier = Promise.allSettled([suggester.suggest(request), suggester.suggest(request)]);
  await suggester.close();
  expect((await earlier).map(({ reason }) => reason.message)).toEqual(Array(2).fill('The suggester is closed'));
  await expect(suggester.suggest(request)).rejects.toThrow('closed');
  expect(suggester.threads).toBe(0);
});
