import { bisect, lowerBound } from '../numerics/select.ts';
import type { SortedArrays } from './sorted-trials.ts';

/** A sorted list in which a trial's loss is its key plus `shift`. */
export interface ShiftedList extends SortedArrays {
  shift: number;
}

interface Slice {
  list: ShiftedList;
  from: number;
  to: number;
}

/** Consecutive ranks of the merged order, from `first` on. In a tie all have the same loss, so numbers decide. */
interface Block {
  slices: Slice[];
  first: number;
  isTie: boolean;
}

function sizeOf(slices: Slice[]): number {
  return slices.reduce((sum, { from, to }) => sum + to - from, 0);
}

function sortKey({ keys, trials, shift }: ShiftedList, index: number, isTie: boolean): number {
  return isTie ? (trials[index] as number) : (keys[index] as number) + shift;
}

/** An entry about `share` of the way through the block. Any entry would be correct; a near one is faster. */
function pivotOf({ slices, isTie }: Block, size: number, share: number): number {
  let rest = size / 2;
  const { list, from, to } = slices.find((slice) => {
    rest -= slice.to - slice.from;
    return rest <= 0;
  }) as Slice;
  const bounded = slices.length === 1 ? share : Math.min(0.9, Math.max(0.1, share));
  return sortKey(list, from + Math.floor(bounded * (to - from)), isTie);
}

/** The entries below, equal to and above the pivot. */
function split({ slices, first, isTie }: Block, pivot: number): Block[] {
  const [below, equal, above]: [Slice[], Slice[], Slice[]] = [[], [], []];
  for (const { list, from, to } of slices) {
    let start = isTie ? lowerBound(list.trials, pivot, from, to) : lowerBound(list.keys, pivot, from, to, list.shift);
    if (start > from) below.push({ list, from, to: start });
    // Rounding can give different keys the same loss. Only the entries of one key are in order of number.
    while (start < to && sortKey(list, start, isTie) === pivot) {
      const key = list.keys[start];
      const end = isTie || list.keys[start + 1] !== key ? start + 1 : bisect(start, to, (i) => list.keys[i] !== key);
      equal.push({ list, from: start, to: end });
      start = end;
    }
    if (start < to) above.push({ list, from: start, to });
  }
  const middle = first + sizeOf(below);
  return [
    { slices: below, first, isTie },
    { slices: equal, first: middle, isTie: true },
    { slices: above, first: middle + sizeOf(equal), isTie },
  ];
}

/** The trials at the rising `ranks` of all the lists together, by loss and then by number. It does not merge them. */
export function trialsAtRanks(lists: ShiftedList[], ranks: number[]): number[] {
  const found = ranks.map(() => 0);
  const all = lists.map((list) => ({ list, from: 0, to: list.trials.length }));
  const blocks: Block[] = [{ slices: all, first: 0, isTie: false }];
  for (let block = blocks.pop(); block; block = blocks.pop()) {
    const { slices, first, isTie } = block;
    const size = sizeOf(slices);
    const [start, end] = [lowerBound(ranks, first), lowerBound(ranks, first + size)];
    if (start === end) continue;
    if (slices.length === 1 && (isTie || size === 1)) {
      const { list, from } = slices[0] as Slice;
      for (let i = start; i < end; i++) found[i] = list.trials[from + (ranks[i] as number) - first] as number;
    } else {
      const share = ((ranks[(start + end) >>> 1] as number) - first + 0.5) / size;
      blocks.push(...split(block, pivotOf(block, size, share)));
    }
  }
  return found;
}
