import { expect, it } from 'vitest';
import { terminationMessageSchema } from '../protocol/pod.ts';
import { blankReport } from '../runner/final-report.ts';
import { terminationMessageText } from './termination-message.ts';

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
const point = (iteration) => ({ attempt: 0, iteration, value: 1 / iteration });
const full = (trial, kind) => ({
  ...blankReport(trial, 0),
  iteration: 64,
  values: [1 / 64],
  metrics: Object.fromEntries(many(64, (n) => [`${'損'.repeat(30)}${n}`, 1 / n])),
  peak: point(3),
  curve: many(64, (n) => [n, 1 / n]),
  marks: many(32, (n) => point(2 * n)),
  checkpoints: many(64, point),
  outcome: { kind, reason: 'Some', message: `cause${'😀'.repeat(2000)}end` },
});

function read(reports, containers = 2, bytes = 4096) {
  const text = terminationMessageText(reports, containers);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(bytes);
  return terminationMessageSchema.parse(JSON.parse(text)).reports;
}

it('shortens a large report, and keeps what the engine needs to decide', () => {
  const [report, ...rest] = read([blankReport(1, 0), full(0, 'Crashed')]);
  expect(rest).toEqual([]);
  expect(report.outcome.message).toMatch(/^cause.*end$/s);
  expect([report.checkpoints[0], report.checkpoints.at(-1), report.marks.at(-1)]).toEqual([3, 64, 64].map(point));
  expect(report.curve.at(-1)).toEqual([64, 1 / 64]);
});

it.for([
  [4, 3072],
  [6, 2048],
  [10, 1228],
])('keeps the outcome in a pod of %i containers, where the kubelet keeps %i bytes', ([containers, bytes]) => {
  expect(read([full(0, 'Completed')], containers, bytes)).toMatchObject([{ outcome: { kind: 'Completed' } }]);
});

it('leaves out disruptions first when not all reports fit', () => {
  const reports = read([...many(63, (trial) => full(trial, 'Disrupted')), full(64, 'Completed')]);
  expect(reports[0].trial).toBe(64);
});
