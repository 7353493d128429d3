import { expect, test } from 'vitest';
import { floatParameters } from '../../operator/api/float-parameters.ts';
import { perturb } from '../../operator/search/perturb.ts';
import { finiteGrid } from '../../operator/search/space/grid.ts';
import { resolve } from '../../operator/search/space/resolve.ts';
import { configText } from '../../trial-runner/runner/hosts/config.ts';
import { fileWith } from '../fixtures/scratch.ts';
import { readExperimentFile } from './experiment-file.ts';

function read(parameters, rest = 'trainable: {python: "a.py:f"}') {
  const head = 'apiVersion: tunelet.dev/v1alpha1\nkind: Experiment\nmetadata: {name: a}';
  const { experiment, warnings } = readExperimentFile(
    fileWith(`${head}\nspec: {parameters: [${parameters}], ${rest}}`),
    'local',
  );
  return { ...experiment.spec, warnings };
}

/** Each config of the grid, as the trainable gets it. */
function arriving({ parameters }) {
  const grid = finiteGrid(parameters);
  return Array.from({ length: grid.size }, (_, index) =>
    configText(
      { floats: floatParameters(parameters) },
      resolve(parameters, ({ name }) => grid.at(index)[name]),
    ),
  );
}

test.each([
  ['x', '[4.0, 7.0]', ['4.0', '7.0']],
  ['x', '[1e3, !!float 2, auto]', ['1000.0', '2.0', '"auto"']],
  ['x', '[1, 1.0]', ['1', '1.0']],
  ['x', '[1, 1.0, 0.5]', ['1', '1.0', '0.5']],
  ['min_samples_split', '[2, 0.1]', ['2', '0.1']],
  ['x', '[[0.9, 1.0], {a: [2.0, 2]}, 0.5]', ['[0.9,1.0]', '{"a":[2.0,2]}', '0.5']],
  ['x', '[.inf, 1.0]', ['Infinity', '1.0']],
])('%s: %s gets a warning whose text keeps each type', (name, choice, expected) => {
  const advice = read(`{name: ${name}, choice: ${choice}}`)
    .warnings.join('\n')
    .match(/write (choice: .*)/)[1];
  const fixed = read(`{name: ${name}, ${advice}}`);
  expect(fixed.warnings).toEqual([]);
  expect(arriving(fixed)).toEqual(expected.map((text) => `{"${name}":${text}}`));
});

test.each(['[0, 0.1]', '[0.1, 1.0, 10]', '[1, 2, 0x1e]', '["1.0", 1]'])('%s gets no warning', (choice) => {
  expect(read(`{name: x, choice: ${choice}}`).warnings).toEqual([]);
});

test('4.0 is read as kubectl sends it, and is no different to a Node trainable', () => {
  const { parameters, warnings } = read('{name: x, choice: [4.0]}', 'trainable: {node: a.js}');
  expect([parameters[0].choice, warnings]).toEqual([[4], []]);
});

test('an infinite choice works as written, in a condition and an initial point too', () => {
  const spec = read(
    '{name: x, choice: [0.5, .inf, -.inf]}, {name: k, choice: [1], when: {parameter: x, in: [.inf]}}',
    'trainable: {node: a.js}, search: {initial: [{x: -.inf}]}',
  );
  expect(arriving(spec)).toEqual(['{"x":0.5}', '{"x":Infinity,"k":1}', '{"x":-Infinity}']);
  expect(spec.search.initial).toEqual([{ x: { $float: '-inf' } }]);
  expect(spec.warnings[0]).toContain('for kubectl apply, write {$float: inf}');
  expect(() => read('{name: x, float: {min: 0, max: .inf}}')).toThrow('JSON cannot represent .inf');
});

test('a typed float is a number to derived parameters and to PBT', () => {
  const spec = read('{name: x, choice: [{$float: 7.0}, {$float: 4.0}]}, {name: z, derived: {from: x, multiply: 2}}');
  expect(arriving(spec)).toEqual(['{"x":7.0,"z":14.0}', '{"x":4.0,"z":8.0}']);
  const { parameters } = read('{name: x, choice: [{$float: inf}, 9, {$float: 4.0}, 0.5]}');
  const request = { parameters, mutate: ['x'], resample: 0, random: { uniform: () => 0.5, int: () => 0 } };
  const moved = (x, factor) => perturb({ ...request, values: { x }, factors: [factor] }).x;
  expect([moved({ $float: 4 }, 1.2), moved(9, 1.2), moved({ $float: 4 }, 0.8)]).toEqual([9, { $float: 'inf' }, 0.5]);
});

test('a wrong spelling is refused with the right one', () => {
  expect(() => read('{name: x, choice: [{$float: "4.0"}]}')).toThrow('a number without quotes');
  const child = '{name: k, choice: [1], when: {parameter: x, in: [4.0]}}';
  expect(() => read(`{name: x, choice: [{$float: 4.0}]}, ${child}`)).toThrow('as the choice is written, {$float: 4.0}');
});
