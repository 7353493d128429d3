/** At most `limit` of a ranked list, in order. A quarter of the result is the very best, and the rest is evenly spread. */
export function downsample<T>(ranked: T[], limit: number): T[] {
  if (ranked.length <= limit) return ranked;
  const head = Math.floor(limit / 4);
  const stride = (ranked.length - head) / (limit - head);
  return Array.from({ length: limit }, (_, i) => ranked[i < head ? i : head + Math.floor((i - head) * stride)] as T);
}
