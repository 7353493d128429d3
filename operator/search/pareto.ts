/** Whether `a` is at least as low as `b` in every objective. */
function weaklyDominates(a: number[], b: number[]): boolean {
  return a.every((value, i) => value <= (b[i] as number));
}

function lexically(a: number[], b: number[]): number {
  const i = a.findIndex((value, j) => value !== b[j]);
  return i < 0 ? 0 : (a[i] as number) - (b[i] as number);
}

/** Keeps the best in each objective, then repeatedly the point that is farthest from all that are kept. */
function spreadSubset(front: number[][], limit: number): Set<number> {
  const columns = (front[0] as number[]).map((_, j) => front.map((point) => point[j] as number));
  const lowest = (values: number[]): number => values.reduce((at, v, i) => (v < (values[at] as number) ? i : at), 0);
  const widths = columns.map((column) => column.reduce((a, b) => Math.max(a, b)) - (column[lowest(column)] as number));
  const ends = [...new Set(columns.map(lowest))];
  const closeness = front.map(() => Number.NEGATIVE_INFINITY);
  const kept = new Set<number>();
  for (let round = 0; round < limit; round++) {
    const next = ends[round] ?? lowest(closeness);
    kept.add(next);
    const from = front[next] as number[];
    front.forEach((point, i) => {
      const distance = point.reduce((sum, v, j) => sum + ((v - (from[j] as number)) / (widths[j] || 1)) ** 2, 0);
      closeness[i] = Math.max(closeness[i] as number, -distance);
    });
  }
  return kept;
}

/**
 * The indices of the points that no other beats in every objective (all minimised), best first objective first.
 * Of equal points only the first is given, and a point that is not finite is never on the front.
 * `onDominated` gets each other point, with one that beats or equals it.
 */
export function paretoFront(
  points: number[][],
  limit: number,
  onDominated?: (loser: number, winner: number) => void,
): number[] {
  const sorted = points
    .map((point, index) => ({ point, index }))
    .filter(({ point }) => point.every(Number.isFinite))
    .sort((a, b) => lexically(a.point, b.point));
  const front: typeof sorted = [];
  for (const entry of sorted) {
    // In this order only an earlier point can beat a later one, and with two objectives the last one decides.
    const candidates = entry.point.length <= 2 ? front.slice(-1) : front;
    const winner = candidates.find((candidate) => weaklyDominates(candidate.point, entry.point));
    if (winner) onDominated?.(entry.index, winner.index);
    else front.push(entry);
  }
  const indices = front.map(({ index }) => index);
  if (front.length <= limit) return indices;
  const kept = spreadSubset(
    front.map(({ point }) => point),
    limit,
  );
  return indices.filter((_, i) => kept.has(i));
}
