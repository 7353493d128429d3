import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EventWriter } from '../../trial-runner/tensorboard/event-writer.ts';
import { resultsOf, runLocal, startLocal, temporaryFolder } from './harness.ts';

const shell = (script, ...args) => ({ command: ['sh', '-c', script, 'sh', ...args] });
const LOSS = [{ metric: 'loss', mode: 'min' }];
const grid = (name, choice) => ({ parameters: [{ name, choice }], search: { algorithm: 'grid' } });
const warningsOf = ({ experiment }) => experiment.status.warnings ?? [];

test('a bar that keeps the last accuracy in view gives one result for each epoch', async () => {
  const script = `shown=''; epoch=0
    for accuracy in 0.5 0.56 0.62 0.68 0.74 0.8; do
      for batch in 0 1 2; do printf '\\rEpoch %s: %s/3 [5it/s, loss=1%s]' $epoch $batch "$shown"; done
      shown=", val_acc=$accuracy"; epoch=$((epoch + 1))
    done
    printf '\\rEpoch 5: 3/3 [5it/s, loss=1%s]\\n' "$shown"`;
  const progress = { metric: 'epoch', zeroBased: true };
  const objectives = [{ metric: 'val_acc', mode: 'max' }];
  const run = await runLocal({ spec: { trainable: shell(script), objectives, progress, budget: { iterations: 6 } } });
  expect([run.trials[0].status.value, warningsOf(run)], run.stderr).toEqual([0.8, []]);
  expect(
    resultsOf(run.dir, 0)
      .slice(0, 6)
      .map(({ iteration, metrics }) => [iteration, metrics.val_acc]),
  ).toEqual([0.5, 0.56, 0.62, 0.68, 0.74, 0.8].map((value, index) => [index + 1, value]));
});

test('echoed settings are no result, and a line that is not read is shown with the way to read it', async () => {
  const lines = ['loss=12,345.6', 'Epoch 1 - loss: 0.5 - acc: 0.9', 'loss=0,5', '| valid loss 0.53 |'];
  const trainable = shell('echo "Namespace(lr=0.1, loss=inf)"; echo "$1"', '{{line}}');
  const run = await runLocal({ spec: { trainable, objectives: LOSS, ...grid('line', lines) } });
  const byLine = Object.fromEntries(run.trials.map(({ spec, status }) => [spec.parameters.line, status]));
  expect(lines.map((line) => byLine[line])).toMatchObject([
    { value: 12345.6, iteration: 1 },
    { value: 0.5, metrics: { acc: 0.9, epoch: 1 } },
    { reason: 'ObjectiveMissing', message: expect.stringMatching(/loss=0,5\n.*not exactly one number/) },
    { reason: 'ObjectiveMissing', message: expect.stringMatching(/valid loss 0.53.*metrics.patterns/s) },
  ]);
  expect(warningsOf(run)).toContainEqual({
    reason: 'MetricUnreadable',
    message: expect.stringContaining('"loss=0,5"'),
  });
});

test('a CSV file is read while the script runs, past a damaged row', async () => {
  const script = 'mkdir "$1/v0"; printf "epoch,loss\\n0,3\\n1\\n2,1\\n" > "$1/v0/log.csv"; sleep 600';
  const stop = [{ metric: 'loss', atMost: 1 }];
  const run = await runLocal({
    spec: { trainable: shell(script, '{{trial.dir}}'), objectives: LOSS, stop, metrics: { file: 'v*/log.csv' } },
  });
  expect(run.trials[0].status, run.stderr).toMatchObject({ iteration: 2, value: 1 });
  expect(warningsOf(run)).toContainEqual({ reason: 'MetricFileDamaged', message: expect.stringContaining('log.csv') });
});

test("event files are read while the script runs, beside Tunelet's own", async () => {
  const made = temporaryFolder();
  const writer = new EventWriter(join(made, 'events'));
  for (const [step, loss] of [3, 2].entries()) writer.scalar('loss', loss, step);
  writer.close();
  // Tunelet's own file has the same tag, and is written before the script ends.
  const script = 'cp -r "$1/events" "$2"; until ls "$2" | grep -q attempt-; do sleep 0.05; done';
  const trainable = shell(script, made, '{{trial.dir}}');
  const run = await startLocal({ spec: { trainable, objectives: LOSS, metrics: { tensorboard: true } } }).done;
  expect(
    resultsOf(run.dir, 0).map(({ metrics }) => metrics),
    run.stderr,
  ).toEqual([
    { loss: 3, step: 0 },
    { loss: 2, step: 1 },
  ]);
});

test.each([
  ['scheduled or rounded', ['0.0012 0.0012', '0.0001 0.0002', '0.0006 0.0001'], []],
  ['never the given one', ['0.01 0.01'], [{ reason: 'ParameterMismatch' }]],
])('a logged learning rate that is %s', async (_, rates, warnings) => {
  const trainable = shell(
    'n=0; for lr in $1; do echo "Epoch $((n += 1)) - loss: 1 - lr: $lr"; done',
    '{{rates}}',
    '{{lr}}',
  );
  const parameters = [
    { name: 'rates', choice: rates },
    { name: 'lr', choice: [0.00123456] },
  ];
  const run = await runLocal({ spec: { trainable, objectives: LOSS, parameters, search: { algorithm: 'grid' } } });
  expect([run.code, warningsOf(run)]).toMatchObject([0, warnings]);
});
