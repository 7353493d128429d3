import { appendFileSync } from 'node:fs';
import { seeded } from '../../../../operator/search/random-source.ts';
import type { Context, Trainable } from '../../../../trial-runner/node/trainable.ts';
import { Network, type TrainingSettings } from '../models/network.ts';
import { type Images, PIXELS, readImages } from './images.ts';

const UNITS = 24;
const IMAGES_PER_ITERATION = 500;

interface Config extends TrainingSettings {
  images: string;
  /** This file gets a line for each `step` call of every trial, which gives their order and their exact number. */
  journal: string;
  iterations: number;
}

export interface JournalLine {
  trial: string;
  accuracy: number;
  /** Only after the last iteration. The tuner never sees it. */
  testAccuracy?: number;
}

interface Saved {
  weights: number[];
  velocity: number[];
}

let images: Images | undefined;

export default class FashionNetwork implements Trainable<Config, Saved> {
  #config!: Config;
  #context!: Context;
  #network!: Network;

  setup(config: Config, context: Context): void {
    this.#context = context;
    this.resetConfig(config);
  }

  resetConfig(config: Config): boolean {
    this.#config = config;
    this.#network = new Network(PIXELS, UNITS, 1, seeded('weights', this.#context.seed));
    return true;
  }

  step(): { accuracy: number } {
    images ??= readImages(this.#config.images);
    const { iteration, seed, trialId } = this.#context;
    const start = (iteration * IMAGES_PER_ITERATION) % images.training.length;
    const examples = images.training.slice(start, start + IMAGES_PER_ITERATION);
    this.#network.train(examples, this.#config, seeded('dropout', seed, iteration));
    const { accuracy } = this.#network.evaluate(images.validation);
    const line: JournalLine = { trial: trialId, accuracy };
    if (iteration + 1 === this.#config.iterations) line.testAccuracy = this.#network.evaluate(images.test).accuracy;
    appendFileSync(this.#config.journal, `${JSON.stringify(line)}\n`);
    return { accuracy };
  }

  saveCheckpoint(): Saved {
    return { weights: [...this.#network.weights], velocity: [...this.#network.velocity] };
  }

  loadCheckpoint({ weights, velocity }: Saved): void {
    this.#network.weights.set(weights);
    this.#network.velocity.set(velocity);
  }
}
