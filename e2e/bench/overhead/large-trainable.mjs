// The trainable of the large experiments. It reports 64 metrics that do not compress well.
// Its loss is mostly noise, so a scheduler stops about the same share of trials early and late in a search.
import { setTimeout as sleep } from 'node:timers/promises';

const METRICS = 64;

export default class Large {
  setup(config, context) {
    this.context = context;
    this.resetConfig(config);
  }

  resetConfig({ stepSeconds, ...parameters }) {
    const values = Object.values(parameters);
    this.stepSeconds = stepSeconds;
    this.finalLoss = values.reduce((sum, value) => sum + (value - 0.3) ** 2, 0) / values.length + Math.random();
    return true;
  }

  async step() {
    if (this.stepSeconds > 0) await sleep(this.stepSeconds * 1000);
    const result = { loss: this.finalLoss + 0.1 / (this.context.iteration + 1) };
    for (let index = 1; index < METRICS; index++) result[`metric_${index}`] = Math.random();
    return result;
  }
}
