export const ACCENT = '#e8590c';
export const MAIN = '#3b74d6';
export const MUTED = '#98a2b3';
export const FAILED = '#d92d20';

/** What a plot in a panel of this width starts from. */
export const frame = (width: number) => ({
  width,
  height: 280,
  marginLeft: 56,
  marginTop: 28,
  marginBottom: 36,
  style: { fontSize: '11px' },
});

export interface Chart {
  id: string;
  title: string;
  note?: string;
  draw(width: number): Node[];
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** A log scale where the values span orders of magnitude, as losses often do. */
export function scaleFor(values: number[]): 'log' | 'linear' {
  const [low, high] = values.reduce(
    ([min, max], value) => [Math.min(min, value), Math.max(max, value)],
    [Infinity, -Infinity],
  );
  return low > 0 && high / low > 200 ? 'log' : 'linear';
}

/** Labels only the integer ticks, for an axis of counts. */
export const integerTicks = (value: number): string => (Number.isInteger(value) ? value.toLocaleString('en') : '');
