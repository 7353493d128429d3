export const ACCENT = '#e8590c';
export const MAIN = '#3b74d6';
export const MUTED = '#98a2b3';
export const HALF = {
  width: 590,
  height: 280,
  marginLeft: 56,
  marginTop: 28,
  marginBottom: 36,
  style: { fontSize: '11px' },
};
export const WIDE = { ...HALF, width: 1220 };

/** Strings become text nodes, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

export interface Panel {
  id: string;
  title: string;
  note?: string;
  wide?: boolean;
  content: Node[];
}

export function section({ id, title, note, wide, content }: Panel): HTMLElement {
  const intro = note ? [element('p', {}, note)] : [];
  return element('section', { id, className: wide ? 'wide' : '' }, element('h2', {}, title), ...intro, ...content);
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
