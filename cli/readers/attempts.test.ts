import { expect, test } from 'vitest';
import { temporaryFolder } from '../../e2e/local/harness.ts';
import { stepsOfTrial } from './attempts.ts';

/** Each attempt is a list of iterations, or of whole lines. A superseded step gets an x. */
async function marked(...attempts) {
  const line = (each) => `${JSON.stringify({ metrics: {}, ...(each.iteration ? each : { iteration: each }) })}\n`;
  const files = attempts.map((steps, attempt) => [`attempt-${attempt}/results.jsonl`, steps.map(line).join('')]);
  const steps = await Array.fromAsync(stepsOfTrial(temporaryFolder(Object.fromEntries(files))));
  return steps.map(({ step, superseded }) => `${step.iteration}${superseded ? 'x' : ''}`).join(' ');
}

test('a step is superseded when any later attempt has continued from before it', async () => {
  expect(await marked([1, 2], [3, 4])).toBe('1 2 3 4');
  expect(await marked([1, 2, 3, 4, 5], [], [3, 4])).toBe('1 2 3x 4x 5x 3 4');
  expect(await marked([1, 2, 3], [4], [2])).toBe('1 2x 3x 4x 2');
  expect(await marked([1, 2, 3], [2], [4])).toBe('1 2x 3x 2 4');
  expect(await marked([1, 2], [{ iteration: 2, trailing: true }])).toBe('1 2 2');
});

test('under a clock, only the results after the checkpoint are', async () => {
  const results = (...numbers) => numbers.map((result) => ({ iteration: 1, result }));
  expect(await marked(results(1, 2, 3), results(3))).toBe('1 1 1x 1');
});
