import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';

/** Uniform in [0, 1). */
export type Random = () => number;

/** A stream for each key, so that a checkpoint needs only counters and no generator's state. */
export function randomStream(...key: (string | number)[]): Random {
  const digest = createHash('sha256').update(JSON.stringify(key)).digest();
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
  return () => uniformFloat64(generator);
}

const current = new AsyncLocalStorage<Random>();
let installed: Random | undefined;

/**
 * Runs `work` with `Math.random` drawing from `random`. TensorFlow.js has no global seed: its initializers, dropout
 * and random ops each take theirs from `Math.random`. Code outside `work` keeps the generator that it had.
 */
export function withRandom<T>(random: Random, work: () => T): T {
  if (Math.random !== installed) {
    const outside = Math.random;
    installed = () => (current.getStore() ?? outside)();
    Math.random = installed;
  }
  return current.run(random, work);
}
