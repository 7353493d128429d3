import { describe, expect, it } from 'vitest';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { HANDOVER_PATH, SIDECAR_PORT } from '../../trial-runner/protocol/pod.ts';
import { base, changes, clusterRefusals, lr, nested, optimizer, population, refusals } from './fixtures/refusals.ts';
import { LIMITS } from './limits.ts';
import { RESERVED } from './rules/template.ts';
import { validateChange, validateName, validateSpec } from './validate.ts';

const check = (fields, place = 'cluster') => validateSpec({ ...base, ...fields }, place);
const rows = (table) => table.map(([fields, field, words]) => [field, words, fields]);

function expectRefusal(result, field, words) {
  const [first = 'no error'] = result.errors ?? [];
  expect(first.slice(0, `spec.${field}: `.length)).toBe(`spec.${field}: `);
  expect(first).toContain(words);
}

describe('validateSpec', () => {
  it.each(rows(refusals))('refuses %s: %s', (field, words, fields) => {
    expectRefusal(check(fields, 'cluster'), field, words);
    expectRefusal(check(fields, 'local'), field, words);
  });

  it.each(rows(clusterRefusals))('refuses %s only on a cluster: %s', (field, words, fields) => {
    expectRefusal(check(fields, 'cluster'), field, words);
    expect(check(fields, 'local').ok).toBe(true);
  });

  it('needs only a trainable, and fills in the defaults', () => {
    expect(validateSpec({ trainable: { node: 'a.js' } }, 'local')).toMatchObject({
      warnings: [],
      spec: { budget: { retries: 2 }, checkpoints: { period: '10m', keep: 2 }, search: { algorithm: 'auto' } },
    });
  });

  it.each([
    [
      'min equal to max in a grid',
      { parameters: [{ name: 'x', float: { min: 1, max: 1 } }], search: { algorithm: 'grid' } },
    ],
    ['a discrete space with no budget', { parameters: [optimizer], budget: {} }],
    ['a duration alone', { budget: { duration: '1h30m' } }],
    ['names that share a beginning', { parameters: ['a', 'ab', 'a.b', 'c/0', 'c/1'].map((name) => ({ ...lr, name })) }],
    ['numeric keys of a map', { config: { w: {} }, parameters: ['w/0', 'w/rest'].map((name) => ({ ...lr, name })) }],
    [
      'an initial value on a decimal step',
      {
        parameters: [{ name: 'x', float: { min: 0.1, max: 0.7, step: 0.1 } }],
        search: { initial: [{ x: 0.3 }, { x: 0.7 }] },
      },
    ],
    ['a replay with no budget', { scheduler: { replay: { experiment: 'a' } }, budget: {}, objectives: [] }],
    [
      'placeholders for fixed values, and the escape',
      {
        trainable: { command: ['a', '{{ lr }}{{optimizer}}{{m/n}}{{t}}{{trial.dir}}', '\\{{x}}'] },
        config: { m: { n: null } },
        configText: 't: ~',
      },
    ],
    ['the deepest config', { config: nested(31) }],
  ])('accepts %s', (_, fields) => {
    expect(check(fields)).toMatchObject({ ok: true, warnings: [] });
  });

  it.each([
    [
      'GridCutShort',
      "runs 1 of the grid's 2 points",
      { parameters: [optimizer], search: { algorithm: 'grid' }, budget: { trials: 1 } },
    ],
    ['DefaultMissing', 'no gain', { parameters: [optimizer, { name: 'x', choice: [1, 2], default: 1 }] }],
    [
      'DefaultMissing',
      'taken to be null',
      {
        parameters: [
          { ...optimizer, default: 'sgd' },
          { name: 'x', choice: [null, 2] },
        ],
      },
    ],
    [
      'PopulationCutShort',
      'the 36 that 4 members',
      { scheduler: { pbt: { interval: 2 } }, budget: { trials: 4, iterations: 9, totalIterations: 20 } },
    ],
    ['InitialCutShort', 'runs 1 of the 2', { search: { initial: [{}, {}] }, budget: { trials: 1 } }],
    ['SchedulerIdle', 'first exploit', { scheduler: { pbt: { interval: 9 } } }],
    ['SchedulerIdle', 'no trial is stopped', { scheduler: { asha: { minIterations: 9 } } }],
    ['SchedulerIdle', 'at least 12', { scheduler: { hyperband: { minIterations: 4 } } }],
    ['IdleSlots', 'budget.parallel (1)', { workers: { trialsPerPod: 2 } }],
    [
      'RepeatedChoice',
      'parameters[0].choice',
      {
        parameters: [
          {
            name: 'x',
            choice: [
              { a: 1, b: 2 },
              { b: 2, a: 1 },
            ],
          },
        ],
      },
    ],
    ['SingleValue', 'every trial gets min', { parameters: [{ name: 'x', int: { min: 1, max: 5, step: 10 } }] }],
    ['GoalUnused', 'objectives[1].goal', { objectives: [...base.objectives, { metric: 'b', mode: 'max', goal: 1 }] }],
    ['WarmStartUnused', 'random', { search: { algorithm: 'random', warmStart: ['a'] } }],
    ['UnsplitCommand', 'command[0]', { trainable: { command: ['python train.py'] } }],
    ['NoStorage', 'start again', { storage: undefined, suspend: true }],
  ])('warns of %s', (reason, words, fields) => {
    expect(check(fields).warnings).toEqual([{ reason, message: expect.stringContaining(words) }]);
  });

  it('counts the size of a spec to the byte, with its defaults', () => {
    const room = LIMITS.specBytes - JSON.stringify(check({ config: { a: '' } }).spec).length;
    expect(check({ config: { a: 'x'.repeat(room) } }).ok).toBe(true);
    expect(check({ config: { a: 'x'.repeat(room + 1) } }).errors[0]).toContain('limit of 200 KiB');
  });

  it('refuses what a program can pass but JSON cannot hold', () => {
    const cycle = {};
    cycle.a = cycle;
    const shared = Array.from({ length: 25 }).reduce((inner) => [inner, inner, inner], 0);
    expectRefusal(check({ config: cycle }), 'config.a.a', 'limit of 32 levels');
    expectRefusal(check({ config: { shared } }), 'config', 'limit of 200 KiB');
    expectRefusal(check({ config: { a: Infinity } }), 'config.a', 'Infinity is not a JSON value');
    expectRefusal(check({ config: { a: new Date() } }), 'config.a', 'a Date is not a JSON value');
    expectRefusal(check({ config: JSON.parse('{"__proto__": 1}') }), 'config', '__proto__');
  });

  it('refuses nesting that would overflow the stack of the YAML parser', () => {
    expectRefusal(check({ configText: `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}` }), 'configText', '32 levels');
  });

  it('bounds the list of errors', () => {
    const { errors } = check({ parameters: Array.from({ length: 100 }, (_, index) => ({ name: `p${index}` })) });
    expect(errors).toHaveLength(21);
    expect(errors.at(-1)).toBe('spec: has more errors than these');
  });

  it('reserves what the pods really use', () => {
    expect(RESERVED).toMatchObject({ port: SIDECAR_PORT, mounts: [HANDOVER_PATH, VOLUME_PATH] });
  });
});

describe('validateChange', () => {
  it.each(changes)('judges %j', (fields, field) => {
    const errors = validateChange(check(population).spec, check({ ...population, ...fields }).spec);
    expect(errors.map((error) => error.split(':')[0])).toEqual(field ? [`spec.${field}`] : []);
  });

  it('lets a sweep shrink, and does not mind the order of keys', () => {
    const [before, after] = [{ config: { a: 1, b: 2 } }, { config: { b: 2, a: 1 }, budget: { trials: 1 } }];
    expect(validateChange(check(before).spec, check(after).spec)).toEqual([]);
  });
});

describe('validateName', () => {
  it.each(['a'.repeat(63), '1st', 'v1.2-b'])('accepts %s', (name) => {
    expect(validateName(name)).toEqual([]);
  });

  it.each([
    ['a'.repeat(64), 'limit of 63'],
    ['My_Run', 'lower-case'],
    ['a-', 'lower-case'],
    [2024, 'quotes'],
    [undefined, 'required'],
  ])('refuses %s', (name, words) => {
    expect(validateName(name)).toEqual([expect.stringMatching(new RegExp(`^metadata.name: .*${words}`))]);
  });
});
