import { expect, test } from 'vitest';
import { asChanges } from './contract.ts';
import { randomScenario } from './fixtures/scenarios.ts';
import { cube, ended, parametersOf, requestOf, search } from './fixtures/searches.ts';
import { suggest } from './index.ts';
import { Search } from './search.ts';

// Each trial depends on all those before it, so the last one checks the whole run. Change the values only to
// change what seeded runs give.
test.each([
  ['random', 3, 30, '{"a":11,"b":"x"}'],
  ['sobol', 0, 30, '{"rate":0.30324460950214416,"kind":{"b":1,"a":2}}'],
  ['gp', 400, 41, '{"rate":1,"depth":40,"twice":80,"__proto__":true,"noise":4}'],
  ['gp', 225, 30, '{"kind":"b","rate":0.5085656536074613,"style":"x"}'],
  ['tpe', 493, 1200, '{"kind":"a","rate":0.002718596633511594}'],
  ['tpe', 51, 1200, '{"x0":0.289010114798699,"x1":0.329463809965973,"x2":0.41758792825586555}'],
  ['tpe', 220, 700, '{"x0":0.8401027507180191,"x1":0.509517345001093,"x2":0.94123706945637}'],
  ['cmaes', 211, 600, '{"rate":0.6187075672803457,"depth":39,"twice":78,"__proto__":{"y":1,"x":2},"noise":3}'],
  ['cmaes', 511, 300, '{"x0":0.7972542973950534,"x1":0.032574513872171806,"x2":0.59306596113894}'],
  ['cmaes', 15, 3700, '{"x0":0.15914392626550533,"x1":0.3570734866071048,"x2":0.23553558343412873}'],
])('%s in scenario %d gives the pinned values for %d trials', (algorithm, seed, trials, expected) => {
  const [scenario, incremental] = [randomScenario(seed, algorithm), new Search()];
  for (let number = 1; number < trials; number++) scenario.start(incremental.answer(scenario.nextRequest()));
  expect(JSON.stringify(incremental.answer(scenario.nextRequest()))).toBe(expected);
});

test.each([
  ['gp', 4, 30],
  ['tpe', 24, 200],
  ['cmaes', 40, 300],
])(
  '%s gives from the changes what it gives from the whole history, also when asked twice',
  (algorithm, seeds, trials) => {
    for (let seed = 0; seed < seeds; seed++) {
      const [scenario, incremental] = [randomScenario(seed, algorithm), new Search()];
      for (let number = 0; number < trials; number++) {
        const request = scenario.nextRequest();
        const values = incremental.answer(request);
        if (number % 7 === 0) {
          expect(values, `${scenario.description} at ${number}`).toEqual(suggest(scenario.wholeRequest()));
          expect(incremental.answer(request)).toEqual(values);
        }
        scenario.start(values);
      }
    }
  },
);

test('a request with other parameters reads the same history in the new space', () => {
  const history = search({ parameters: cube(1), trials: 40 }).map((values) => ended(values, values.x0));
  const [request, incremental] = [requestOf({ algorithm: 'tpe', parameters: cube(1), history }), new Search()];
  incremental.answer({ ...request, kind: 'newTrial', changes: asChanges(history) });
  const parameters = parametersOf({ name: 'x0', float: { min: 0.5, max: 2 } });
  expect(incremental.answer({ ...request, kind: 'newTrial', parameters, changes: [] })).toEqual(
    suggest({ ...request, parameters }),
  );
});
