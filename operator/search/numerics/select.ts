/** The first index from `from` up to `to` that passes `test`, or else `to`. All later indexes must pass it too. */
export function bisect(from: number, to: number, test: (index: number) => boolean): number {
  let low = from;
  let high = to;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The first index from `from` up to `to` at which a sorted value plus `shift` is at least `target`, or else `to`. */
export function lowerBound(sorted: ArrayLike<number>, target: number, from = 0, to = sorted.length, shift = 0): number {
  // This is `bisect` without the call for each step, which takes most of the time in the inner loops that use it.
  let first = from;
  for (let count = to - from; count > 0; count >>>= 1) {
    const middle = first + (count >>> 1);
    if ((sorted[middle] as number) + shift < target) {
      first = middle + 1;
      count--;
    }
  }
  return first;
}

export function range(from: number, to: number): number[] {
  return Array.from({ length: Math.max(0, to - from) }, (_, i) => from + i);
}

/** A part this short is faster to sort than to split. */
const SHORT = 16;

/** Hoare's partition. No value before the returned index is higher than any value from it on. */
function partition(values: Float64Array, from: number, to: number): number {
  const pivot = values[(from + to - 1) >>> 1] as number;
  let i = from - 1;
  let j = to;
  while (true) {
    do i++;
    while ((values[i] as number) < pivot);
    do j--;
    while ((values[j] as number) > pivot);
    if (i >= j) return j + 1;
    const moved = values[i] as number;
    values[i] = values[j] as number;
    values[j] = moved;
  }
}

/** Quickselect: reorders `values` so that each of the rising `ranks` holds what a full sort would put there. */
export function partialSort(values: Float64Array, ranks: number[]): Float64Array {
  const sortPart = (from: number, to: number, depthLeft: number): void => {
    if ((ranks[lowerBound(ranks, from)] ?? to) >= to) return;
    if (to - from <= SHORT || depthLeft === 0) {
      values.subarray(from, to).sort();
      return;
    }
    const middle = partition(values, from, to);
    sortPart(from, middle, depthLeft - 1);
    sortPart(middle, to, depthLeft - 1);
  };
  // NaN cannot be compared with a pivot. The built-in sort puts it last.
  sortPart(0, values.length, values.includes(Number.NaN) ? 0 : 48);
  return values;
}

/** The ranks that `quantile` reads. */
export function quantileRanks(count: number, share: number): [number, number] {
  return [Math.floor(share * (count - 1)), Math.ceil(share * (count - 1))];
}
