import type { Json } from '../../operator/api/parameter.ts';

const FEWEST_TRIALS = 8;

/** Ties share their mean rank. */
function ranksOf(values: number[]): number[] {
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
function groupsOf(settings: (Json | undefined)[]): string[] {
  const numbers = settings.filter((setting) => typeof setting === 'number');
  const bins = Math.min(12, Math.max(3, Math.round(Math.sqrt(numbers.length) / 1.5)));
  const ranks = new Map(ranksOf(numbers).map((rank, i) => [numbers[i], rank]));
  return settings.map((setting) =>
    typeof setting === 'number' && ranks.size > bins
      ? `bin ${Math.floor(((ranks.get(setting) ?? 0) / numbers.length) * bins)}`
      : (JSON.stringify(setting) ?? 'absent'),
  );
}

/**
 * The share of the variance in the trials' ranks that one parameter explains alone, less what chance would explain
 * (the effect size omega squared). Ranks keep one wild value from deciding it. Undefined when there is too little to go by.
 */
export function importanceOf(settings: (Json | undefined)[], losses: number[]): number | undefined {
  const count = losses.length;
  const ranks = ranksOf(losses).map((rank) => rank - (count - 1) / 2);
  const total = ranks.reduce((sum, rank) => sum + rank ** 2, 0);
  const labels = groupsOf(settings);
  const groups = [...Map.groupBy(ranks, (_, i) => labels[i]).values()];
  if (count < FEWEST_TRIALS || total === 0 || groups.length === count) return undefined;
  const between = groups.reduce((sum, group) => sum + group.reduce((a, b) => a + b) ** 2 / group.length, 0);
  const noise = (total - between) / (count - groups.length);
  return Math.max(0, (between - (groups.length - 1) * noise) / (total + noise));
}
