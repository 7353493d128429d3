import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EventWriter } from '../../../tensorboard/event-writer.ts';
import { parsing } from '../fixtures/parsing.ts';
import { folder } from '../fixtures/rig.ts';

const hintFor = (objective, text, options = {}) => parsing(objective, { options }).print(text).exit().parser.hint();

test.each([
  ['val_loss', '| end of epoch 3 | valid loss  0.53 | ppl 1.7'],
  ['val_loss', 'step 10: train loss 0.9, val loss 0.53, took 1 s'],
  ['loss', 'The loss was 0.53 today'],
  ['accuracy', 'Accuracy (0.53)'],
])('the pattern that is suggested for %s reads %j', (objective, line) => {
  const hint = hintFor(objective, `Loading\n${line}\n`);
  expect(hint).toContain(line.replace(/ +/g, ' '));
  const [, pattern, metric = objective] = /\['(.*)'\](?:.*metric to "(.*)")?/.exec(hint);
  expect(
    parsing(metric, { metrics: { patterns: [pattern] } })
      .print(line)
      .exit()
      .values(),
  ).toEqual([0.53]);
});

test('a metric with a similar name is named, and so is a number that cannot be read', () => {
  expect(hintFor('val_loss', 'Train Loss: 0.4 | Val Loss: 0.5\n')).toContain('metric to "Val Loss"');
  expect(hintFor('loss', 'loss=0,5\n')).toMatch(/loss=0,5\n.*not exactly one number/);
  expect(hintFor('loss', 'nothing to see\n')).toBeUndefined();
});

test("a CSV file in the trial's folder that has the objective is named", () => {
  const logDir = folder({ 'history.csv': 'epoch,loss\n0,1\n', 'data.csv': 'x,y\n1,2\n' });
  expect(hintFor('loss', '', { logDir })).toBe('history.csv has "loss": set metrics.file to "history.csv".');
});

test('so is an event file, with the name that its series has', () => {
  const logDir = folder();
  const writer = new EventWriter(join(logDir, 'fit/validation'), 'script');
  writer.scalar('epoch_loss', 1, 0);
  writer.close();
  expect(hintFor('val_loss', '', { logDir })).toMatch(/"validation\/epoch_loss": set metrics.tensorboard to true/);
});

test('a command that keeps printing an unread objective is warned of while it runs', () => {
  const warningsAfter = (text) => {
    const run = parsing('loss').print(text.repeat(3));
    for (const later of [0, 31_000]) run.parser.poll(performance.now() + later);
    return run.warnings();
  };
  expect(warningsAfter('| loss 0.5 |\n')).toEqual([
    { reason: 'ObjectiveMissing', message: expect.stringContaining('| loss 0.5 |') },
  ]);
  expect(warningsAfter('train loss 0.5\n')).toEqual([]);
  expect(warningsAfter('| loss 0.5 |\nloss=1\n')).toEqual([]);
});
