import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as tf from '@tensorflow/tfjs';
import type { Context, Metrics, Trainable } from '../node/trainable.ts';
import { EventWriter } from '../tensorboard/event-writer.ts';
import { Assembly } from './assembly.ts';
import { CONFIG_FILE, readCheckpoint, type Snapshot, writeCheckpoint, writeModel } from './checkpoint.ts';
import { parseConfig, readConfigFile, resolveConfig, type TrainerConfig, type TrainerInput } from './config.ts';
import { writeDebugDump } from './debug-dump.ts';
import { selectDevice } from './device.ts';
import { evaluate } from './evaluate.ts';
import { toPng } from './images.ts';
import type { Tree } from './overlay.ts';
import type { Batch, Split } from './parts/datasets.ts';
import { Sampler } from './sampler.ts';
import { randomStream, withRandom } from './seeding.ts';
import { standaloneContext, type TrainOptions, type TrainResult, trainStandalone } from './standalone.ts';
import { assignValues, differences, fingerprint, type NamedVariables, valuesOf, variablesOf } from './weights.ts';

/** A trainable that trains a TensorFlow.js model from its config. `Extra` types the keys that a subclass adds. */
export class Trainer<Extra = unknown> extends Assembly<Extra> implements Trainable<Tree> {
  /** The base file overrides these, and the given config overrides both. */
  protected defaults: TrainerInput = {};
  /** A YAML or JSON file. */
  protected baseFile: string | undefined;
  /** `path` merges, and reads `a.b` as nested. `key` overwrites each key of that name, at any depth. */
  protected overlay: 'path' | 'key' = 'path';

  /** The iterations and epochs that trained the model, including a donor's. */
  iteration = 0;
  epoch = 0;

  #sampler!: Sampler;
  /** The trial that the weights belong to. */
  #owner = '';
  #training = false;
  #events: EventWriter | undefined;

  /** Trains without the tuner. The trainer stays usable afterwards, until `cleanup`. */
  async train(config: Tree = {}, options: TrainOptions = {}): Promise<TrainResult> {
    const result = await trainStandalone(this, config, options);
    await this.#endTraining();
    return result;
  }

  /** Sets up from a checkpoint alone, with the config that it contains, in order to score or to predict. */
  async open(checkpoint: string, options: { sharedDir?: string } = {}): Promise<void> {
    const snapshot = await readCheckpoint(checkpoint);
    const saved = await readConfigFile(join(checkpoint, CONFIG_FILE));
    const config = parseConfig({ ...saved, pretrained: null, debug: false, device: 'auto' });
    await this.#begin(config, standaloneContext(this, process.cwd(), options.sharedDir), false);
    this.#restore(snapshot, checkpoint);
  }

  async setup(config: Tree, context: Context): Promise<void> {
    await this.#begin(await this.#resolve(config), context);
  }

  step(): Promise<Metrics> {
    return withRandom(randomStream(this.seed, 'iteration', this.iteration), async () => {
      if (!this.#training) await this.#beginTraining();
      await this.beforeIteration();
      const loss = await this.#trainIteration();
      const result: Metrics = { loss, lr: this.optimizer.appliedRate, epoch: this.epoch };
      for (const name of this.config.evaluate) {
        const split = this.data[name];
        for (const [metric, value] of Object.entries(split === undefined ? {} : this.score(split))) {
          // A tuner must see a diverged model as one, even if its last finite weights score well.
          result[`${name}/${metric}`] = Number.isFinite(loss) ? value : Number.NaN;
        }
      }
      if (!Number.isFinite(loss) || loss <= (this.config.stopAtLoss ?? Number.NEGATIVE_INFINITY)) result.done = true;
      this.iteration += 1;
      await this.afterIteration(result);
      this.#events?.flush();
      return result;
    });
  }

  async saveCheckpoint(dir: string): Promise<unknown> {
    return writeCheckpoint(dir, this.#snapshot(), { ...this.config, seed: this.seed });
  }

  /** Loads state only. The hyperparameters stay those of the current config. */
  async loadCheckpoint(dir: string): Promise<void> {
    this.#restore(await readCheckpoint(dir), dir);
  }

  /**
   * The same trial keeps its weights, and another starts from scratch. The data set is kept unless `dataset` changes.
   */
  async resetConfig(given: Tree): Promise<boolean> {
    const [old, config] = [this.config, await this.#resolve(given)];
    if (config.device !== old.device) return false;
    const kept = this.context.trialId === this.#owner ? this.#snapshot() : undefined;
    await this.#endTraining();
    this.config = config;
    if (!isDeepStrictEqual(config.dataset, old.dataset)) await this.assembleData();
    await this.#startFromScratch();
    if (kept === undefined) return true;
    if (differences(variablesOf(this.model), kept.weights).length > 0) return false;
    this.#restore(kept, 'memory');
    return true;
  }

  /** Writes `model.safetensors`, and the config that builds the model. */
  async exportModel(dir: string): Promise<void> {
    await writeModel(dir, valuesOf(variablesOf(this.model)), this.config);
  }

  async cleanup(): Promise<void> {
    try {
      await this.#endTraining();
    } finally {
      this.disassemble();
    }
  }

  /** The loss and the configured metrics over a split. */
  score(split: Split): Record<string, number> {
    return evaluate(split, { model: this.model, loss: this.loss, metrics: this.metrics, batchSize: this.batchSize() });
  }

  /** A whole number that differs whenever any weight does. */
  fingerprint(): number {
    return fingerprint(valuesOf(variablesOf(this.model)));
  }

  /** Shows in TensorBoard at the current iteration. Floats run from 0 to 1, and integers from 0 to 255. */
  logImage(tag: string, image: tf.Tensor): void {
    const { png, height, width } = toPng(image);
    this.#events ??= new EventWriter(join(this.context.logDir, 'images'), 'images');
    this.#events.image(tag, png, height, width, this.iteration);
  }

  protected batchSize(): number {
    return this.config.batchSize;
  }

  /** What one update minimizes. The layers' regularizers are part of it. */
  protected batchLoss({ inputs, targets }: Batch): tf.Scalar {
    const loss = this.loss.of(targets, this.model.apply(inputs, { training: true }) as tf.Tensor);
    return this.model.calculateLosses().reduce((sum, penalty) => tf.add(sum, penalty), loss);
  }

  async #resolve(given: Tree): Promise<TrainerConfig & Extra> {
    const sources = { defaults: this.defaults, baseFile: this.baseFile, overlay: this.overlay };
    return (await resolveConfig(given, sources)) as TrainerConfig & Extra;
  }

  async #begin(config: TrainerConfig, context: Context, holdsGpu?: boolean): Promise<void> {
    this.config = config as TrainerConfig & Extra;
    this.context = context;
    this.device = await selectDevice(config.device, holdsGpu);
    await this.assembleData();
    await this.#startFromScratch();
    console.error(this.device.description);
  }

  async #startFromScratch(): Promise<void> {
    this.iteration = 0;
    this.epoch = 0;
    this.#owner = this.context.trialId;
    await this.assembleLearner();
    this.#sampler = new Sampler(this.data.train.size, this.seed);
  }

  async #beginTraining(): Promise<void> {
    this.#training = true;
    if (this.config.debug && this.iteration === 0) await writeDebugDump(this, this.batchSize());
    await this.beforeTraining();
  }

  async #endTraining(): Promise<void> {
    const wasTraining = this.#training;
    this.#training = false;
    if (wasTraining) await this.afterTraining();
    this.#events?.close();
    this.#events = undefined;
  }

  /** Returns the mean loss of the examples in its last epoch, or the first loss that is not finite. */
  async #trainIteration(): Promise<number> {
    // A hook may have frozen or unfrozen layers.
    const trainable = new Set<tf.Tensor>(this.model.trainableWeights.map((weight) => weight.read()));
    const variables = new Map([...variablesOf(this.model)].filter(([, variable]) => trainable.has(variable)));
    const epochs = this.config.epochsPerIteration + (this.iteration === 0 ? this.config.warmupEpochs : 0);
    let loss = 0;
    for (let done = 0; done < epochs && Number.isFinite(loss); done++) {
      loss = this.#trainEpoch(variables);
      this.epoch += 1;
      // Training blocks, so this is when the process can notice signals and closed sockets.
      await new Promise(setImmediate);
    }
    return loss;
  }

  #trainEpoch(variables: NamedVariables): number {
    const batchSize = this.batchSize();
    const batches = this.config.batchesPerEpoch ?? Math.ceil(this.data.train.size / batchSize);
    let [total, examples] = [0, 0];
    for (let done = 0; done < batches && Number.isFinite(total); done++) {
      const indices = this.#sampler.next(batchSize);
      // At the middle of the batch, so that neither a ramp's first update nor a decay's last has a rate of 0.
      const factor = this.schedule(this.epoch + (done + 0.5) / batches);
      const loss = tf.tidy(() => {
        const batch = this.data.train.batch(indices);
        return this.optimizer.minimize(() => this.batchLoss(batch), variables, factor);
      });
      total += loss * indices.length;
      examples += indices.length;
    }
    return total / examples;
  }

  #snapshot(): Snapshot {
    const { iteration, epoch } = this;
    const weights = valuesOf(variablesOf(this.model));
    return { iteration, epoch, position: this.#sampler.position, weights, optimizer: this.optimizer.state() };
  }

  #restore(snapshot: Snapshot, source: string): void {
    const variables = variablesOf(this.model);
    const wrong = differences(variables, snapshot.weights);
    if (wrong.length > 0) throw new Error(`The checkpoint ${source} is from a different model: ${wrong.join('; ')}`);
    assignValues(variables, snapshot.weights);
    this.optimizer.restore(snapshot.optimizer);
    this.iteration = snapshot.iteration;
    this.epoch = snapshot.epoch;
    this.#sampler.position = snapshot.position;
  }
}
