import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Notice } from '../panel.tsx';
import type { Polled } from './requests.ts';

interface Props {
  title: string;
  hasBackLink?: boolean;
  polled: Polled<unknown>;
  children?: ComponentChildren;
}

/** It takes the focus when the view changes, so that the keyboard continues from there. */
export function Heading({ title, hasBackLink, polled: { value, problem }, children }: Props): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  useEffect(() => {
    document.title = `${title}: Tunelet`;
  }, [title]);
  return (
    <>
      <header>
        {hasBackLink && <a href="#list">All experiments</a>}
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {children}
      </header>
      {problem && (
        <Notice kind="bad" pinned>
          <b>{value ? `Not updated since ${problem.since}.` : 'Not loaded.'}</b> {problem.text}
        </Notice>
      )}
      {!value && !problem && <p>Loading…</p>}
    </>
  );
}
