import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { assignmentOf, settingsOf } from '../runner/fixtures/rig.ts';
import { flatten } from '../runner/flatten.ts';
import { withMarks, withPassedPoints } from '../runner/marks.ts';
import { newProgress, progressSchema, summarise } from '../runner/progress.ts';
import { afterResult } from '../runner/stop-rules.ts';
import { reportSchema } from './notices.ts';
import { orderSchema, readOrder } from './orders.ts';

const RUNS = { seed: 1, numRuns: 500 };
const overJson = (value) => JSON.parse(JSON.stringify(value));
const id = { trial: fc.nat(), attempt: fc.nat() };
const parameters = fc.dictionary(
  fc.string().map((name) => `p${name}`),
  fc.jsonValue({ maxDepth: 2 }),
);
const orders = fc.oneof(
  fc.record({ ...id, parameters }).map((assignment) => ({ type: 'assign', assignment: assignmentOf(assignment) })),
  fc
    .string({ unit: 'binary' })
    .map((configText) => ({ type: 'settings', settings: settingsOf('/root', { configText }) })),
  fc.record({ type: fc.constant('proceed'), ...id, iteration: fc.nat() }),
  fc.record({ type: fc.constant('halt'), ...id, mode: fc.constantFrom('pause', 'stop', 'drop'), reason: fc.string() }),
  fc.record({ type: fc.constant('task'), id: fc.string(), task: fc.constant({ kind: 'purge' }) }),
);

it('reads each order as it was written', async () => {
  await fc.assert(
    fc.property(orders, (order) => void expect(readOrder(JSON.stringify(order))).toEqual(overJson(order))),
    RUNS,
  );
});

it('turns a damaged frame into a valid order or an error of one short line', async () => {
  const patch = fc.oneof(fc.string(), fc.json());
  const damaged = fc.tuple(orders, fc.nat(), fc.nat(8), patch).map(([order, place, length, text]) => {
    const frame = JSON.stringify(order);
    const at = place % frame.length;
    return frame.slice(0, at) + text + frame.slice(at + length);
  });
  await fc.assert(
    fc.property(fc.oneof(damaged, fc.json()), (frame) => {
      let order: unknown;
      try {
        order = readOrder(frame);
      } catch (error) {
        expect(error.message).toMatch(/^an order is [^\n]{1,400}$/);
        return;
      }
      expect(orderSchema.safeParse(order).success).toBe(true);
    }),
    RUNS,
  );
});

it('gives a valid report for any results, and the same one after a restart at any point', async () => {
  const objectives = ['last', 'best'].map((scope) => ({ metric: 'loss', mode: 'min', scope }));
  const settings = settingsOf('/root', {
    objectives,
    stop: [{ metric: 'loss', plateau: { window: 3, tolerance: 1 } }],
  });
  const loss = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.constantFrom({ $float: 'nan' }, null, 'text', undefined));
  const others = fc.dictionary(fc.oneof(fc.string(), fc.constant('x'.repeat(300))), fc.jsonValue({ maxDepth: 1 }), {
    maxKeys: 4,
  });
  const results = fc.array(fc.tuple(others, loss), { maxLength: 150, size: 'max' });
  const play = (all, restartAt) => {
    let progress = newProgress(settings);
    for (const [index, [metrics, loss]] of all.entries()) {
      if (index === restartAt) progress = progressSchema.parse(overJson(progress));
      progress = afterResult(progress, settings, 0, { metrics: flatten(overJson({ ...metrics, loss })), seconds: 1 });
      progress = withMarks(withPassedPoints(progress, settings, { pace: { every: 1 }, judged: 0 }), settings, 0);
    }
    return progress;
  };
  await fc.assert(
    fc.property(results, fc.nat(150), (all, restartAt) => {
      const progress = play(all);
      expect(overJson(play(all, restartAt))).toEqual(overJson(progress));
      const own = { trial: 0, attempt: 0, sequence: 1, checkpoints: [], seconds: 0, stepSeconds: 0 };
      expect(reportSchema.safeParse(overJson({ ...own, ...summarise(progress, settings) })).error).toBeUndefined();
    }),
    { ...RUNS, numRuns: 100 },
  );
});
