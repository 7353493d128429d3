import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';

// Its state is a hash of every step behind it, with the trial that took the step and the rate that it had. So a step
// that is lost, doubled, or taken from the wrong checkpoint changes each result after it.
export default class Chain {
  setup(config, context) {
    if (process.env.WRONG_TEMPLATE) throw new Error('the template is wrong');
    this.context = context;
    this.resetConfig(config);
  }

  resetConfig(config) {
    this.config = config;
    this.state = { link: 0, score: 0 };
    this.hasSaved = false;
    return true;
  }

  /** Whether a file beside the experiment's folder asks for this trouble. One trial takes it, and leaves its name there. */
  takes(trouble) {
    const path = join(this.context.sharedDir, '../..', trouble);
    try {
      renameSync(path, `${path}.by-${this.context.trialId}`);
      return true;
    } catch {
      return false;
    }
  }

  async step() {
    if (this.isDamaged) throw new Error('it crashes after its damaged save');
    if (this.takes('hang')) await sleep(1e9);
    const { rate, stepMs, endFile } = this.config;
    // Until this file beside the experiment's folder names the last iteration, it trains slowly and without end.
    const path = join(this.context.sharedDir, '../..', endFile);
    const last = existsSync(path) ? Number(readFileSync(path, 'utf8')) : undefined;
    if (last === undefined) await sleep(stepMs);
    const before = this.state.link;
    const link = crc32(`${before} ${this.context.trialId} ${rate}`);
    this.state = { link, score: 0.8 * this.state.score + link / 2 ** 32 - (rate - 0.5) ** 2 };
    return { ...this.state, before, rate, done: this.context.iteration + 1 === last };
  }

  async saveCheckpoint(dir) {
    const [path, text] = [join(dir, 'state.json'), JSON.stringify(this.state)];
    // Only where the trial has an earlier checkpoint, and no other trial copies this one.
    this.isDamaged = this.hasSaved && this.context.iteration % this.config.interval !== 0 && this.takes('damaged-save');
    this.hasSaved = true;
    if (!this.takes('slow-save')) return writeFileSync(path, this.isDamaged ? Buffer.alloc(text.length) : text);
    await sleep(6000);
    writeFileSync(path, '');
    setTimeout(() => writeFileSync(path, text), 200);
  }

  exportModel(dir) {
    writeFileSync(join(dir, 'state.json'), JSON.stringify(this.state));
  }

  loadCheckpoint(dir) {
    this.state = JSON.parse(readFileSync(join(dir, 'state.json'), 'utf8'));
  }
}
