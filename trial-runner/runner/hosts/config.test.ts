import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../node/wire.ts';
import { readTree, writeTree } from './config.ts';
import { configText, expandCommand } from './index.ts';

const text = (settings, parameters = {}) => configText({ floats: [], ...settings }, parameters);

test('configText overrides config, and parameters override both', () => {
  const settings = { config: { a: { x: 1, y: 1, z: 1 } }, configText: 'a: {y: 2, z: 2}' };
  expect(text(settings, { 'a/z': 3, 'TRAIN.LR': null })).toBe('{"a":{"x":1,"y":2,"z":3},"TRAIN.LR":null}');
});

test('numbers keep their types', () => {
  const yaml = 'v: [1.0, 1, 1e-5, 1e3, .inf, -.inf, .nan, -0.0, 12345678901234567890123, ~]';
  const written = '{"v":[1.0,1,0.00001,1000.0,Infinity,-Infinity,NaN,-0.0,12345678901234567890123,null]}';
  expect(text({ configText: yaml })).toBe(written);
  expect(parseConfig(written).v).toEqual([
    1,
    1,
    1e-5,
    1e3,
    Infinity,
    -Infinity,
    NaN,
    -0,
    12345678901234567890123n,
    null,
  ]);
  expect(text({ floats: ['a', 'c'] }, { a: 2, b: 2, c: 'auto' })).toBe('{"a":2.0,"b":2,"c":"auto"}');
});

test('a numeric segment indexes a list, and one trial changes nothing for the next', () => {
  const settings = { floats: [], config: { layers: [{ size: 1 }, { size: 2 }], byId: { 7: 'a' } } };
  expect(JSON.parse(configText(settings, { 'layers/1/size': 9, 'byId/7': 'b', 'new/1': true }))).toEqual({
    layers: [{ size: 1 }, { size: 9 }],
    byId: { 7: 'b' },
    new: [null, true],
  });
  expect(JSON.parse(configText(settings, {}))).toEqual(settings.config);
  expect(() => configText(settings, { 'layers/size': 1 })).toThrow(/layers\/size .* has a list/);
});

test('anchors and merge keys work, and __proto__ is a plain key', () => {
  expect(text({ configText: 'a: &a {x: 1}\nb: {<<: *a, y: 2}' })).toBe('{"a":{"x":1},"b":{"x":1,"y":2}}');
  expect(text({}, { '__proto__/x': 1 })).toBe('{"__proto__":{"x":1}}');
  expect({}.x).toBeUndefined();
});

test('any JSON reaches a Node trainable as it was', async () => {
  const value = fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), fc.double({ noNaN: true, noDefaultInfinity: true }));
  const property = fc.property(value, (v) => {
    const written = text({ config: { NaN: 'Infinity "NaN"' } }, { v });
    expect(JSON.stringify(parseConfig(written))).toBe(JSON.stringify({ NaN: 'Infinity "NaN"', v }));
    expect(writeTree(readTree(written))).toBe(written);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('placeholders take strings as they are and the rest as JSON', () => {
  const awkward = `a "b" 'c' $(HOME) $& {{lr}}\nd`;
  const config = text({ floats: ['lr'] }, { lr: 1, s: awkward, 'net/sizes': [1, 2], none: null, empty: '' });
  const command = [
    '--lr={{ lr }}',
    '{{s}}',
    '{{net/sizes}}',
    '{"n":{{none}}}',
    '{{empty}}',
    '\\{{lr}}',
    '{{shared.dir}}',
  ];
  expect(expandCommand(command, { config, sharedDir: '/s' })).toEqual([
    '--lr=1.0',
    awkward,
    '[1,2]',
    '{"n":null}',
    '',
    '{{lr}}',
    '/s',
  ]);
});

test('an argument whose placeholder has no value is left out', () => {
  const command = ['--a={{inactive}}', '--resume={{trial.resumeFrom}}', '{{trial.name}}:{{trial.seed}}:{{trial.dir}}'];
  expect(expandCommand(command, { sharedDir: '/s', trial: { name: 't', seed: 0, dir: '/d' } })).toEqual(['t:0:/d']);
});
