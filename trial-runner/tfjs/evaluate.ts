import * as tf from '@tensorflow/tfjs';
import type { Split } from './parts/datasets.ts';
import type { Loss } from './parts/losses.ts';
import type { Metric, Predictions } from './parts/metrics.ts';

export interface Scoring {
  model: tf.LayersModel;
  loss: Loss;
  metrics: Map<string, Metric>;
  batchSize: number;
}

/** The loss and each metric over a whole split. All are NaN when the loss is not finite. */
export function evaluate(split: Split, { model, loss, metrics, batchSize }: Scoring): Record<string, number> {
  const predictions: Predictions = { targets: [], outputs: [] };
  let total = 0;
  for (let start = 0; start < split.size; start += batchSize) {
    const indices = Int32Array.from({ length: Math.min(batchSize, split.size - start) }, (_, index) => start + index);
    tf.tidy(() => {
      const { inputs, targets } = split.batch(indices);
      const outputs = model.apply(inputs, { training: false }) as tf.Tensor;
      total += (loss.of(targets, outputs).dataSync()[0] as number) * indices.length;
      if (metrics.size === 0) return;
      const rows = (tensor: tf.Tensor) => tf.reshape(tensor, [indices.length, -1]).arraySync() as number[][];
      for (const row of rows(targets)) predictions.targets.push(row);
      for (const row of rows(outputs)) predictions.outputs.push(row);
    });
  }
  // Outputs of NaN still have an arg max, and that would look like a real accuracy.
  const scores = [...metrics].map(([name, metric]) => [
    name,
    Number.isFinite(total) ? metric(predictions) : Number.NaN,
  ]);
  return { loss: total / split.size, ...Object.fromEntries(scores) };
}
