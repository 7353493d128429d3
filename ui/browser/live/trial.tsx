import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { ReportTrial, TrialDetail } from '../../data.ts';
import type { Action } from '../../server/contract.ts';
import { Facts, Panel } from '../panel.tsx';
import { entriesOf } from '../summary.tsx';
import { linkTo } from './address.ts';
import { ask, usePolled } from './requests.ts';

const TRIAL_MS = 1000;

/** It keeps its end in view, unless the user has scrolled up. */
function Log({ id, trial }: { id: string; trial: string }): VNode {
  const { value, problem } = usePolled<string>(`${id} ${trial}`, TRIAL_MS, async () => [
    (await ask<{ text: string }>('log', { id, trial })).text || 'It has printed nothing.',
  ]);
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (value && follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [value]);
  return (
    <>
      <h2>Log</h2>
      {problem && <p class="bad">{problem.text}</p>}
      <pre
        ref={box}
        id="log"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          follows.current = scrollHeight - scrollTop - clientHeight < 20;
        }}
      >
        {value ?? (problem ? '' : 'Reading…')}
      </pre>
    </>
  );
}

export function TrialView({ id, trial, act }: { id: string; trial: ReportTrial; act(action: Action): void }): VNode {
  const { name, number, phase, reason, iteration, parameters } = trial;
  const query = { id, trial: String(number) };
  const { value: detail } = usePolled(`${id} ${number}`, TRIAL_MS, async () => [
    await ask<TrialDetail>('trial', query),
  ]);
  useEffect(() => document.querySelector<HTMLElement>('#trial h2')?.focus(), []);
  return (
    <Panel id="trial" title={`${name}: ${phase}${reason ? ` (${reason})` : ''}, at iteration ${iteration}`} wide>
      <div class="row">
        <a href={linkTo({ ids: [id] })}>Close</a>
        {phase === 'Failed' && (
          <button type="button" onClick={() => act({ type: 'retry', trial: number })}>
            Retry this trial
          </button>
        )}
      </div>
      <Facts
        entries={[
          ...entriesOf(parameters),
          [
            'Metrics',
            entriesOf(detail?.metrics ?? {})
              .map((entry) => entry.join(' = '))
              .join(', ') || undefined,
          ],
          ['Worker', detail?.worker],
          ['Checkpoint', detail?.checkpoint],
        ]}
      />
      {detail?.message && <pre class={phase === 'Failed' ? 'bad' : undefined}>{detail.message}</pre>}
      <Log {...query} />
    </Panel>
  );
}
