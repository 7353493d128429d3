import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resultsOf, runLocal } from './harness.ts';

// Its steps are shorter than a round trip, so the host takes many at once. Each step leaves a trace.
const trainable = `
import os
class Fast:
    def setup(self, config):
        self.reset_config(config)
    def reset_config(self, config):
        self.event, self.n, self.trace = config["event"], 0, os.open("trace", os.O_WRONLY | os.O_CREAT)
        return True
    def step(self):
        self.n += 1
        os.write(self.trace, b".")
        event = self.event if self.n == 150 else None
        if event == "raise":
            raise ValueError("at 150")
        if event == "exit":
            os._exit(3)
        return {"n": float("nan") if event == "nan" else self.n, "done": event == "done", "should_checkpoint": event == "save"}
    def save_checkpoint(self, folder):
        open(folder + "/n", "w").write(str(self.n))
    def load_checkpoint(self, folder):
        pass
`;

test('very short steps still end, save and fail at exactly their iteration', async () => {
  const { trials, dir } = await runLocal({
    files: { 'fast.py': trainable },
    spec: {
      trainable: { python: 'fast.py:Fast' },
      objectives: [{ metric: 'n', mode: 'max' }],
      parameters: [{ name: 'event', choice: ['nan', 'done', 'raise', 'exit', 'save'] }],
      budget: { iterations: 250, retries: 0 },
      checkpoints: { every: 100, keep: 0 },
      workers: { reuse: 'Process' },
    },
  });
  const seen = trials.map(({ spec, status }) => {
    const results = resultsOf(dir, spec.number);
    expect(results.map((result) => result.iteration)).toEqual(results.map((_, i) => i + 1));
    const saved = (status.checkpoints ?? []).map(({ iteration }) => {
      expect(readFileSync(join(status.logDir, `../attempt-0/checkpoint-${iteration}/n`), 'utf8')).toBe(`${iteration}`);
      return iteration;
    });
    return [status.reason, results.length, readFileSync(join(status.logDir, 'trace')).length, saved];
  });
  expect(seen).toEqual([
    ['Diverged', 150, 150, [100]],
    ['Done', 150, 150, [100, 150]],
    ['TrainableError', 149, 150, [100]],
    ['ProcessExited', 149, 150, [100]],
    ['IterationsReached', 250, 250, [100, 150, 200, 250]],
  ]);
});
