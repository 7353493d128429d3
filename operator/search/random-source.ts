import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';

export interface Random {
  /** From 0 up to, but not including, 1. */
  uniform(): number;
  int(maxExclusive: number): number;
  /** Mean 0, standard deviation 1. */
  normal(): number;
  /** From which `resumed` continues this stream, as in another thread. */
  state(): RandomState;
}

export type RandomState = readonly number[];

/** MurmurHash3's finaliser: each input bit changes about half of the output bits. */
export function mixBits(word: number): number {
  let mixed = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}

/**
 * The same keys give the same stream, and any other keys an unrelated one. Keying a stream by what it is for
 * (the seed, a purpose, a trial's number) means that no generator state has to survive a restart.
 */
export function seeded(...keys: (number | string)[]): Random {
  const text = JSON.stringify(keys);
  // The generator's own seeding gives similar first draws for neighbouring seeds, so the whole state is hashed.
  const state = [1, 2, 3, 4].map((lane) => {
    let hash = mixBits(lane);
    for (let i = 0; i < text.length; i++) hash = mixBits(hash + text.charCodeAt(i));
    return hash;
  });
  return resumed(state);
}

export function resumed(state: RandomState): Random {
  const generator = xoroshiro128plusFromState(state);
  const uniform = (): number => uniformFloat64(generator);
  return {
    uniform,
    int: (maxExclusive) => uniformInt(generator, 0, maxExclusive - 1),
    normal: () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()),
    state: () => generator.getState(),
  };
}

export function pick<T>(items: readonly T[], random: Random): T {
  return items[random.int(items.length)] as T;
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, order: random.uniform() }))
    .sort((a, b) => a.order - b.order)
    .map(({ item }) => item);
}
