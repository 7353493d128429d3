import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { logDir } from '../../trial-runner/protocol/layout.ts';
import { runLocal, tunelet } from './harness.ts';

const objectives = [{ metric: 'score', mode: 'max' }];
const grid = { objectives, search: { algorithm: 'grid' }, budget: { retries: 0 } };
const KEEP = `
import os
def keep(value):
    with open(os.environ["TUNELET_LOG_DIR"] + "/seen", "w", encoding="utf8") as file:
        file.write(value)
`;

/** Runs without a warning, and gives what each trial kept. */
async function seenBy(spec, files) {
  const run = await runLocal({ spec: { ...grid, ...spec }, files: { ...files, 'keep.py': KEEP } });
  expect(run.code, run.stderr).toBe(0);
  expect(run.stderr).not.toContain('warning');
  return run.trials.map(({ spec }) => readFileSync(join(logDir(run.dir, spec.number), 'seen'), 'utf8'));
}

test('argparse gets switches, nulls, lists and negative numbers as it expects them', async () => {
  const script = `
import argparse, keep, os
p = argparse.ArgumentParser()
p.add_argument("--augment", action="store_true")
p.add_argument("--noise", type=float)
p.add_argument("--widths", type=int, nargs="*", default=[1])
p.add_argument("--decay", type=float)
p.add_argument("--name")
a = p.parse_args()
keep.keep(repr([a.augment, a.noise, a.widths, a.name, os.listdir(os.environ["TUNELET_SHARED_DIR"])]))
with open(os.environ["TUNELET_LOG_DIR"] + "/test.log", "w") as file:
    print("score=1", file=file)
`;
  const words = ['{{a/on|flag:--augment}}', '--noise', '{{a/noise|optional}}', '--widths', '{{a/widths|spread}}'];
  const choice = [
    { on: true, noise: -1e-7, widths: [64, 32] },
    { on: false, widths: [] },
  ];
  const spec = {
    trainable: {
      command: [
        await pythonEnvironment('oldest'),
        'train.py',
        ...words,
        '--decay={{decay|optional}}',
        '--name={{experiment.name}}',
      ],
    },
    parameters: [
      { name: 'a', choice },
      { name: 'decay', choice: [null] },
    ],
    prepare: { command: ['touch', '{{shared.dir}}/{{experiment.name}}'] },
    metrics: { file: '{{experiment.name}}.log' },
  };
  expect(await seenBy(spec, { 'train.py': script })).toEqual([
    "[True, -1e-07, [64, 32], 'test', ['test']]",
    "[False, None, [], 'test', ['test']]",
  ]);
});

test('Hydra reads every value back with its type', async () => {
  const awkward = [
    '',
    ' a ',
    '1',
    '1e-3',
    '1_0',
    'true',
    'NULL',
    'inf',
    '-inf',
    'nan',
    'a,b',
    'a=b',
    'a:b',
    '[1]',
    '{a}',
  ];
  const marks = ['\\', "'", '"', '$', '{x}', ','];
  const mixed = marks.flatMap((a) => marks.flatMap((b) => [a + b, ...marks.map((c) => a + b + c)]));
  const texts = [...awkward, ...mixed, '\\\\$' + '{x}\\\\', 'choice(1,2)', 'größe 😀', 'a\nb', '/a/b.c', '~a', '#'];
  const numbers = [{ $float: 4 }, 4, 1e-7, -2.5e-300, 1e21, { $float: 'inf' }, { $float: '-inf' }, { $float: 'nan' }];
  const script = `
import hydra, json, keep
from omegaconf import OmegaConf
@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(cfg):
    config = OmegaConf.to_container(cfg, resolve=True)
    keep.keep(json.dumps({**config, "numbers": repr(config["numbers"])}))
    print("score=1")
main()
`;
  const map = { kind: 'sgd', 'a b:c': { texts, none: [null, true, [], {}] } };
  const words = ['+map={{map|hydra}}', '+numbers={{numbers|hydra}}', '+text={{text|hydra}}', 'net={{net|hydra}}'];
  const spec = {
    trainable: {
      command: [await pythonEnvironment('science'), 'train.py', ...words, 'hydra.run.dir={{trial.dir|hydra}}'],
    },
    parameters: Object.entries({ map: [map], numbers: [numbers], text: ["it's, 1"], net: ['vit-b.16', '50'] }).map(
      ([name, choice]) => ({ name, choice }),
    ),
  };
  const groups = { 'conf/net/vit-b.16.yaml': 'size: 16', 'conf/net/50.yaml': 'size: 50' };
  const seen = await seenBy(spec, { 'train.py': script, 'conf/config.yaml': 'defaults: [{net: "50"}]', ...groups });
  const expected = { map, numbers: '[4.0, 4, 1e-07, -2.5e-300, 1e+21, inf, -inf, nan]', text: "it's, 1" };
  expect(seen.map((text) => JSON.parse(text))).toEqual([16, 50].map((size) => ({ ...expected, net: { size } })));
});

const typed = [{ name: 'x', choice: [1, { $float: 1 }, { $float: 'inf' }, { a: [{ $float: 2 }, 2] }] }];

test.each(['function', 'Class'])('a Python %s gets each choice with its type', async (name) => {
  const script = `
import keep
def function(config):
    keep.keep(repr(config["x"]))
    return {"score": 1}
class Class:
    def setup(self, config):
        self.result = function(config)
    def step(self):
        return {**self.result, "done": True}
`;
  const trainable = { python: `train.py:${name}`, interpreter: [await pythonEnvironment('oldest')] };
  const seen = await seenBy({ trainable, parameters: typed }, { 'train.py': script });
  expect(seen).toEqual(['1', '1.0', 'inf', "{'a': [2.0, 2]}"]);
});

test('a Node function gets typed floats as numbers', async () => {
  const script = `import { writeFileSync } from 'node:fs';
    export default ({ x }) => (writeFileSync(process.env.TUNELET_LOG_DIR + '/seen', String(x.a ?? x)), { score: 1 });`;
  const seen = await seenBy({ trainable: { node: './a.mjs' }, parameters: typed }, { 'a.mjs': script });
  expect(seen).toEqual(['1', '1', 'Infinity', '2,2']);
});

test('a parameter that reaches no argument is named at the start, in the status and beside the best value', async () => {
  const spec = { ...grid, trainable: { command: ['sh', 'train.sh'] }, parameters: [{ name: 'size', choice: [1, 2] }] };
  const run = await runLocal({ spec, files: { 'train.sh': 'echo score=1' } });
  expect(run.experiment.status.warnings).toEqual([
    { reason: 'UnusedParameter', message: expect.stringContaining('"size"') },
  ]);
  expect(run.stderr.match(/uses "size"/g)).toHaveLength(2);
  expect(run.stderr).toMatch(/warning: UnusedParameter: .*\nBest: /);
  expect((await tunelet(['validate', 'test.json'], { cwd: run.home })).stderr).toContain('uses "size"');

  const reading = await runLocal({ spec, files: { 'train.sh': 'echo score=$(tr -cd 0-9 <"$TUNELET_CONFIG")' } });
  expect([reading.experiment.status.best.value, reading.experiment.status.warnings]).toEqual([2, undefined]);
});

test('a typed float is shown as the number that it is', async () => {
  const parameters = [{ name: 'x', choice: [{ $float: 4 }, { $float: '-inf' }] }];
  const spec = { ...grid, trainable: { command: ['sh', '-c', 'echo score=1', '{{x}}'] }, parameters };
  const { dir } = await runLocal({ spec });
  expect((await tunelet(['best', dir])).stdout).toContain('x: 4.0\n');
  expect((await tunelet(['results', dir])).stdout).toMatch(/ 4\.0 .* -inf /s);
  expect((await tunelet(['results', dir, '-o', 'csv'])).stdout).toMatch(/,4\.0,.*,-inf,/s);
});
