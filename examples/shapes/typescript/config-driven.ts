// The config contains the seed, the device and even code. Each step returns the same object.
import { type Metrics, type Schedule, Trainer } from 'tunelet/tfjs';
import './spirals.ts';

export default class ConfigDriven extends Trainer<{ code: { schedule: string }; lastIteration: number }> {
  readonly #metrics: Metrics = {};

  protected override buildSchedule(): Schedule {
    return new Function('epochs', this.config.code.schedule) as Schedule;
  }

  /** A Weights & Biases client reads these, and so keeps one run for a trial across restarts. */
  protected override beforeTraining(): void {
    console.log(`W&B run ${process.env.WANDB_RUN_ID} in the group ${process.env.WANDB_RUN_GROUP}`);
  }

  override async step(): Promise<Metrics> {
    const metrics = await super.step();
    return Object.assign(this.#metrics, metrics, { finished: Number(this.iteration >= this.config.lastIteration) });
  }

  /** The next trial then gets a fresh process. */
  override resetConfig(): Promise<boolean> {
    throw new Error('Code from the config may have left anything behind in this process');
  }
}
