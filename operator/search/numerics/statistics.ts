export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value / values.length, 0);
}

export function deviation(values: readonly number[]): number {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

/** With mean 0 and standard deviation 1. Values that are all equal become 0. */
export function standardized(values: readonly number[]): number[] {
  const centre = mean(values);
  const spread = deviation(values);
  return values.map((value) => (spread > 1e-14 * Math.abs(centre) ? (value - centre) / spread : 0));
}

export function ascending(values: readonly number[]): Float64Array {
  return Float64Array.from(values).sort();
}

/** Interpolates between the two nearest of the sorted values. */
export function quantile(sorted: Float64Array, share: number): number {
  const position = share * (sorted.length - 1);
  const weight = position % 1;
  if (weight === 0) return sorted[position] as number;
  return (1 - weight) * (sorted[Math.floor(position)] as number) + weight * (sorted[Math.ceil(position)] as number);
}

export function median(values: readonly number[]): number {
  return quantile(ascending(values), 0.5);
}
