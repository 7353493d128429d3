import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Chart } from './charts.ts';

interface PanelProps {
  id: string;
  title: string;
  note?: string;
  wide?: boolean;
  children?: ComponentChildren;
}

export function Panel({ id, title, note, wide, children }: PanelProps): VNode {
  return (
    <section id={id} class={wide ? 'wide' : undefined} aria-label={title}>
      <h2 tabIndex={-1}>{title}</h2>
      {note && <p>{note}</p>}
      {children}
    </section>
  );
}

/** Draws again when `draw` or the width changes, but not while the user drags in it. */
export function Drawing({ draw, scrolls }: { draw: Chart['draw']; scrolls?: boolean }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [isHeld, setHeld] = useState(false);
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const measure = (): void => setWidth(element.clientWidth);
    const listening = new AbortController();
    const { signal } = listening;
    element.addEventListener('pointerdown', () => setHeld(true), { signal });
    // A brush ends on the mouse event that follows.
    for (const end of ['pointerup', 'pointercancel'])
      addEventListener(end, () => setTimeout(setHeld, 0, false), { signal });
    addEventListener('resize', measure, { signal });
    measure();
    return () => listening.abort();
  }, []);
  useLayoutEffect(() => {
    if (width > 0 && !isHeld) box.current?.replaceChildren(...draw(width));
  }, [draw, width, isHeld]);
  return <div ref={box} class={scrolls ? 'scroll' : undefined} />;
}

export function ChartPanel({
  chart,
  children,
}: {
  chart: Chart | undefined;
  children?: ComponentChildren;
}): VNode | null {
  if (!chart) return null;
  const { draw, ...panel } = chart;
  return (
    <Panel {...panel}>
      {children}
      <Drawing draw={draw} />
    </Panel>
  );
}

export function Facts({ entries }: { entries: [string, string | undefined][] }): VNode {
  return (
    <dl>
      {entries.map(([label, text], place) => (
        <Fragment key={`${place} ${label}`}>
          {text !== undefined && <dt>{label}</dt>}
          {text !== undefined && <dd>{text}</dd>}
        </Fragment>
      ))}
    </dl>
  );
}

export function Notice({
  kind,
  pinned,
  children,
}: {
  kind: 'bad' | 'warn' | 'good';
  pinned?: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <div role="alert" class={`notice ${kind}${pinned ? ' pinned' : ''}`}>
      {children}
    </div>
  );
}

/** An experiment that has a reason and has not finished is stalled. */
export function Phase({ phase, reason }: { phase: string; reason?: string }): VNode {
  const shown = reason && (phase === 'Running' || phase === 'Pending') ? 'Stalled' : phase;
  return <span class={`phase ${shown}`}>{shown}</span>;
}
