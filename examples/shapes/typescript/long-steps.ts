// Flat dotted keys over defaults, long iterations with a longer first one, and a checkpoint that is a file.
import { appendFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Metrics, Trainer } from 'tunelet/tfjs';
import './spirals.ts';

export default class LongSteps extends Trainer<{ maxEpochs: number; journal: string }> {
  protected override defaults = {
    dataset: { name: 'spirals' },
    model: { units: [32, 32], dropout: 0.1 },
    epochsPerIteration: 2,
    warmupEpochs: 3,
    schedule: { rampEpochs: 3 },
    maxEpochs: 100,
  };

  protected override beforeTraining(): void {
    this.config.journal = join(this.context.logDir, 'journal.txt');
  }

  /** Validation is expensive, so only every second result has the objective. */
  protected override beforeIteration(): void {
    this.config.evaluate = this.iteration % 2 === 1 ? ['val'] : [];
  }

  protected override async afterIteration(metrics: Metrics): Promise<void> {
    await appendFile(this.config.journal, `epoch ${this.epoch}: loss ${metrics.loss}\n`);
    metrics.done ||= this.epoch >= this.config.maxEpochs;
  }

  override async saveCheckpoint(dir: string): Promise<string> {
    await super.saveCheckpoint(dir);
    return join(dir, 'model.safetensors');
  }

  override loadCheckpoint(file: string): Promise<void> {
    return super.loadCheckpoint(dirname(file));
  }
}
