/** `waiting` comes from each process of the Python package, with its id. torchrun puts the local rank before a line. */
const ARRIVAL = /\[(?:default|rank)(\d+)\]:|tunelet:(?:ready (\d{1,12})|waiting (\d{1,12}) (\d{1,12}))(?!\d)/g;
const MAX_RANKS = 8192;

interface Rank {
  pod: number;
  /** The number of its latest `ready`, and how many it has printed. */
  number: number;
  count: number;
  /** It has been waited for in vain, and has printed no `ready` since. */
  isGivenUp: boolean;
}

/** A rank that has only loaded, or has printed nothing, may leave all saving to rank 0. */
const hasTakenPart = ({ count }: Rank): boolean => count > 1;

/** Which `ready` each process of each pod has reached. */
export class Arrivals {
  /** A pod that has printed no `ready` has one entry under its number alone. */
  readonly #ranks = new Map<string, Rank>();
  readonly #onLate: (pod: number, number: number) => void;

  /** `onLate` is called when a rank that seemed to leave the saving to rank 0 arrives after all. */
  constructor(pods: number, onLate: (pod: number, number: number) => void) {
    this.#onLate = onLate;
    for (let pod = 1; pod < pods; pod++) this.#ranks.set(`${pod}`, { pod, number: -1, count: 0, isGivenUp: false });
  }

  /** Ranks that print at once can share a line. */
  onLine(pod: number, line: string): void {
    let local = '';
    for (const [, prefix, ready, waiting, id] of line.matchAll(ARRIVAL)) {
      if (prefix === undefined) this.#arrive(pod, id ?? `local-${local}`, Number(ready ?? waiting));
      else local = prefix;
    }
  }

  /** The ranks that a save needs, and that have not reached that `ready`. */
  behind(number: number): Readonly<Rank>[] {
    return this.#before(number).filter((rank) => hasTakenPart(rank) || !rank.isGivenUp);
  }

  /** Stops waiting for those ranks before that `ready` of which `which` is true. */
  giveUp(number: number, which: (rank: Readonly<Rank>) => boolean): void {
    for (const rank of this.#before(number)) rank.isGivenUp ||= which(rank);
  }

  #before(number: number): Rank[] {
    return [...this.#ranks.values()].filter((rank) => rank.number < number);
  }

  #arrive(pod: number, process: string, number: number): void {
    const key = `${pod}/${process}`;
    const before = this.#ranks.get(key) ?? this.#ranks.get(`${pod}`);
    if (before ? number <= before.number : this.#ranks.size >= MAX_RANKS) return;
    this.#ranks.delete(`${pod}`);
    this.#ranks.set(key, { pod, number, count: (before?.count ?? 0) + 1, isGivenUp: false });
    if (before?.isGivenUp && !hasTakenPart(before)) this.#onLate(pod, number);
  }
}
