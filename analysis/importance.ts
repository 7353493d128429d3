import type { Json } from '../operator/api/parameter.ts';

const MIN_TRIALS = 8;

/** Ties share their mean rank. */
export function ranksOf(values: number[]): number[] {
  const places = new Map<number, { first: number; count: number }>();
  values
    .toSorted((a, b) => a - b)
    .forEach((value, place) => {
      const { first = place, count = 0 } = places.get(value) ?? {};
      places.set(value, { first, count: count + 1 });
    });
  return values.map((value) => {
    const { first = 0, count = 1 } = places.get(value) ?? {};
    return first + (count - 1) / 2;
  });
}

/** Numbers fall into bins of equal count. Every other value, and absence, is a group of its own. */
function groupsOf(values: (Json | undefined)[]): string[] {
  const numbers = values.filter((value) => typeof value === 'number');
  const bins = Math.min(12, Math.max(3, Math.round(Math.sqrt(numbers.length) / 1.5)));
  const ranks = new Map(ranksOf(numbers).map((rank, i) => [numbers[i], rank]));
  return values.map((value) =>
    typeof value === 'number' && ranks.size > bins
      ? `bin ${Math.floor(((ranks.get(value) ?? 0) / numbers.length) * bins)}`
      : (JSON.stringify(value) ?? 'absent'),
  );
}

/**
 * The share of the variance in the trials' ranks that one parameter explains alone, minus what chance would explain
 * (the effect size omega squared). Using ranks keeps an outlier from dominating. Undefined with too little data.
 */
export function importanceOf(values: (Json | undefined)[], losses: number[]): number | undefined {
  const count = losses.length;
  const ranks = ranksOf(losses).map((rank) => rank - (count - 1) / 2);
  const total = ranks.reduce((sum, rank) => sum + rank ** 2, 0);
  const labels = groupsOf(values);
  const groups = [...Map.groupBy(ranks, (_, i) => labels[i]).values()];
  if (count < MIN_TRIALS || total === 0 || groups.length === count) return undefined;
  const between = groups.reduce((sum, group) => sum + group.reduce((a, b) => a + b) ** 2 / group.length, 0);
  const noise = (total - between) / (count - groups.length);
  return Math.max(0, (between - (groups.length - 1) * noise) / (total + noise));
}
