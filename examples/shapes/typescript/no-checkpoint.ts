// A base file whose keys are overwritten at any depth, images in TensorBoard, and nothing saved.
import { join } from 'node:path';
import { arraySplit, type Dataset, type Metrics, type Split, Trainer, tf, visibleGpus } from 'tunelet/tfjs';

const SIDE = 6;

/** A bright row moves down by one from each frame to the next. */
function clips(size: number): Split {
  const rows = Array.from({ length: size }, () => Math.floor(Math.random() * SIDE));
  const frames = (time: number): Float32Array =>
    Float32Array.from({ length: size * SIDE * SIDE }, (_, index) => {
      const row = ((rows[Math.floor(index / SIDE ** 2)] ?? 0) + time) % SIDE;
      return Number(Math.floor(index / SIDE) % SIDE === row);
    });
  return arraySplit({ shape: [size, SIDE, SIDE], data: frames(0) }, { shape: [size, SIDE, SIDE], data: frames(1) });
}

export default class NextFrame extends Trainer {
  protected override baseFile = join(import.meta.dirname, 'no-checkpoint.base.yaml');
  protected override overlay = 'key' as const;

  protected override buildDataset(): Dataset {
    return { train: clips(128), val: clips(32), inputShape: [SIDE, SIDE], outputs: SIDE * SIDE };
  }

  protected override batchSize(): number {
    return this.config.batchSize * Math.max(1, visibleGpus());
  }

  protected override afterIteration(metrics: Metrics): void {
    if (Number.isNaN(metrics.loss)) this.context.stop();
    tf.tidy(() => {
      const { inputs } = this.data.train.batch(Int32Array.of(0));
      this.logImage('next frame', tf.reshape(this.model.predict(inputs) as tf.Tensor, [SIDE, SIDE]));
    });
  }

  override async saveCheckpoint(): Promise<void> {}
}
