import { expect, test } from 'vitest';
import { specSchema } from '../spec.ts';
import { Findings } from './findings.ts';
import { checkMetrics } from './metrics.ts';

test.each([
  [true, { command: ['x'] }, []],
  ['{{trial.dir}}/events', { command: ['x'] }, []],
  [false, { python: 'x.py' }, []],
  [true, { python: 'x.py' }, ['is only for trainable.command']],
  [3, { command: ['x'] }, ['must be true or the name of a folder, not 3']],
  ['', { command: ['x'] }, ['must be true or the name of a folder']],
  ['/var/log/events', { command: ['x'] }, ['is read by the sidecar']],
])('metrics.tensorboard: %j with %j on a cluster', (tensorboard, trainable, errors) => {
  const findings = new Findings();
  checkMetrics(specSchema.parse({ trainable, metrics: { tensorboard } }), findings, 'cluster');
  expect(findings.errors).toEqual(errors.map((error) => expect.stringContaining(`spec.metrics.tensorboard: ${error}`)));
});
