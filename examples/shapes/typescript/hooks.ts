// A trainer with hooks. `node hooks.ts` trains it alone, and `node hooks.ts tune` tunes it from its weights.
import { join } from 'node:path';
import { type Metrics, Trainer, tune } from 'tunelet/tfjs';
import './spirals.ts';

export default class Hooked extends Trainer {
  protected override defaults = {
    dataset: { name: 'spirals' },
    model: { units: [32, 32], activation: 'tanh' },
    optimizer: { name: 'sgd', lr: 0.05, momentum: 0.9 },
    schedule: { name: 'step', every: 20, factor: 0.5 },
    metrics: ['accuracy'],
    stopAtLoss: 0.02,
  };

  /** A pretrained model keeps its first layer. */
  protected override afterModel(): void {
    if (this.config.pretrained) this.model.getLayer('hidden0').trainable = false;
  }

  protected override beforeTraining(): void {
    console.error(`Training ${this.model.countParams()} parameters from epoch ${this.epoch}`);
  }

  protected override afterIteration(metrics: Metrics): void {
    metrics.gap = Number(metrics['val/loss']) - Number(metrics.loss);
  }

  override async saveCheckpoint(dir: string): Promise<string> {
    const subfolder = join(dir, `epoch-${this.epoch}`);
    await super.saveCheckpoint(subfolder);
    return subfolder;
  }
}

if (import.meta.main) {
  const trainer = new Hooked();
  const { history, checkpoint = '' } = await trainer.train({}, { iterations: 10, saveEvery: 5 });
  console.log(`Alone: ${history.at(-1)?.['val/loss']}, saved in ${checkpoint}`);
  if (process.argv[2] === 'tune') {
    const { trials } = await tune({
      trainable: { node: import.meta.filename },
      objectives: [{ metric: 'val/loss', mode: 'min' }],
      config: { pretrained: join(checkpoint, `epoch-${trainer.epoch}`) },
      parameters: [{ name: 'optimizer/lr', choice: [0.0001, 0.03, 0.003] }],
      budget: { parallel: 2, iterations: 5 },
    });
    for (const { spec, status } of trials)
      console.log(`Tuned: ${status?.value} with ${JSON.stringify(spec.parameters)}`);
  }
}
