import { type Dataset, type Metrics, Trainer } from 'tunelet/tfjs';
import { fashionMnist } from './data.ts';

export default class FashionTrainer extends Trainer {
  protected override defaults = { dataset: { name: 'fashion-mnist' }, batchSize: 256, metrics: ['accuracy'] };
  #startedFrom = 0;

  protected override buildDataset(): Dataset {
    return fashionMnist();
  }

  protected override beforeIteration(): void {
    this.#startedFrom = this.fingerprint();
  }

  /** After an exploit, a trial's `weights/before` is its donor's `weights/after`. */
  protected override afterIteration(metrics: Metrics): void {
    metrics['weights/before'] = this.#startedFrom;
    metrics['weights/after'] = this.fingerprint();
    console.log(`iteration ${this.iteration}: accuracy ${metrics['val/accuracy']} at the rate ${metrics.lr}`);
  }
}
