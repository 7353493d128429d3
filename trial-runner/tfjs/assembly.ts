import type * as tf from '@tensorflow/tfjs';
import type { Context } from '../node/trainable.ts';
import { fromLaunchFolder, type TrainerConfig } from './config.ts';
import { type Device, deviceForModel } from './device.ts';
import { Hooks } from './hooks.ts';
import { Optimizer } from './optimizer.ts';
import { type Dataset, datasets } from './parts/datasets.ts';
import { type Loss, losses } from './parts/losses.ts';
import { type Metric, metrics } from './parts/metrics.ts';
import { models } from './parts/models.ts';
import { type Schedule, schedules, withRamp } from './parts/schedules.ts';
import { optimizers } from './parts/update-rules.ts';
import { randomStream, withRandom } from './seeding.ts';
import { assignValues, readWeights, unfillable, variablesOf } from './weights.ts';

/**
 * The base class of a trainer, which builds the parts that its config names. A `build` method looks a name up, unless
 * it is overridden.
 */
export abstract class Assembly<Extra> extends Hooks {
  config!: TrainerConfig & Extra;
  context!: Context;
  device!: Device;
  data!: Dataset;
  model!: tf.LayersModel;
  loss!: Loss;
  optimizer!: Optimizer;
  schedule!: Schedule;
  protected metrics = new Map<string, Metric>();
  /** The parts that hold tensors. A set-up that failed may have built only some. */
  readonly #disposable: { dispose(): unknown }[] = [];

  get seed(): number {
    return this.config.seed ?? this.context.seed;
  }

  protected buildDataset(): Dataset | Promise<Dataset> {
    return datasets.build(this.config.dataset, this.context.sharedDir);
  }

  protected buildModel(): tf.LayersModel | Promise<tf.LayersModel> {
    return models.build(this.config.model, this.data);
  }

  protected buildLoss(): Loss {
    return losses.build(this.config.loss);
  }

  protected buildOptimizer(): Optimizer {
    const { lr, weightDecay, clipNorm, ...rule } = this.config.optimizer;
    return new Optimizer(optimizers.build(rule), this.config.optimizer);
  }

  protected buildSchedule(): Schedule {
    const { rampEpochs, ...schedule } = this.config.schedule;
    return withRamp(schedules.build(schedule), rampEpochs);
  }

  /**
   * It does not use the trial's seed: a random split must be the same for all trials, or a donor's data leaks into
   * validation.
   */
  protected assembleData(): Promise<void> {
    return withRandom(randomStream('dataset'), async () => {
      await this.beforeDataset();
      this.data = await this.buildDataset();
      if (this.data.train.size === 0) throw new Error('config.dataset: there are no training examples');
      await this.afterDataset();
    });
  }

  protected assembleLearner(): Promise<void> {
    this.disassemble();
    return withRandom(randomStream(this.seed, 'model'), async () => {
      await this.beforeModel();
      this.model = await this.buildModel();
      this.#disposable.push(this.model);
      this.device = await deviceForModel(this.device, this.model);
      if (this.config.pretrained) await this.#loadPretrained(fromLaunchFolder(this.config.pretrained));
      await this.afterModel();

      await this.beforeLoss();
      this.loss = this.buildLoss();
      this.metrics = new Map(this.config.metrics.map((name) => [name, metrics.build({ name }, this.loss.task)]));
      await this.afterLoss();

      await this.beforeOptimizer();
      this.optimizer = this.buildOptimizer();
      this.#disposable.push(this.optimizer);
      await this.afterOptimizer();

      await this.beforeSchedule();
      this.schedule = this.buildSchedule();
      await this.afterSchedule();
    });
  }

  protected disassemble(): void {
    for (const part of this.#disposable.splice(0)) part.dispose();
  }

  /** Weights that do not fit keep their initial values, so a model can have a new head on a pretrained backbone. */
  async #loadPretrained(path: string): Promise<void> {
    const [variables, values] = [variablesOf(this.model), await readWeights(path)];
    const skipped = unfillable(variables, values);
    if (skipped.length === variables.size) {
      throw new Error(`config.pretrained: no weight in ${path} fits the model: ${skipped.join('; ')}`);
    }
    assignValues(variables, values);
    if (skipped.length > 0) console.error(`Not loaded from ${path}: ${skipped.join('; ')}`);
  }
}
