import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LiveData } from '../../data.ts';
import type { Action, ActionResult } from '../../server/contract.ts';
import { ExperimentView } from '../experiment.tsx';
import { Notice, Phase } from '../panel.tsx';
import { linkTo } from './address.ts';
import { AddForm, moreTrialsFor, RangeForm } from './forms.tsx';
import { Heading } from './heading.tsx';
import { AnyMetric } from './metric-curves.tsx';
import { ask, useExperiments } from './requests.ts';
import { TrialView } from './trial.tsx';

interface Outcome {
  kind: 'good' | 'warn' | 'bad';
  text: string;
  isPending?: boolean;
}

/** One action at a time, so that a double click adds one trial. */
function useActions(id: string): [Outcome | undefined, (action: Action) => void, () => void] {
  const [outcome, setOutcome] = useState<Outcome>();
  function act(action: Action): void {
    if (outcome?.isPending) return;
    setOutcome({ kind: 'warn', text: 'Working…', isPending: true });
    ask<ActionResult>('action', { id }, action).then(
      ({ text, warnings }) =>
        setOutcome({ kind: warnings.length > 0 ? 'warn' : 'good', text: [text, ...warnings].join('\n') }),
      (error: Error) => setOutcome({ kind: 'bad', text: error.message }),
    );
  }
  return [outcome, act, () => setOutcome(undefined)];
}

function Buttons({ data, act }: { data: LiveData; act(action: Action): void }): VNode {
  const { offers, trials } = data;
  const failed = trials.filter((trial) => trial.phase === 'Failed').length;
  return (
    <div class="row">
      {failed > 0 && (
        <button type="button" onClick={() => act({ type: 'retry' })}>
          Retry {failed} failed
        </button>
      )}
      {offers && (
        <button type="button" onClick={() => act({ type: offers })}>
          {offers === 'resume' ? 'Resume' : 'Suspend'}
        </button>
      )}
    </div>
  );
}

export function OneExperiment({ id, trial }: { id: string; trial?: number }): VNode {
  const polled = useExperiments([id]);
  const [outcome, act, dismiss] = useActions(id);
  const data = polled.value?.[0];
  const opened = data?.trials.find(({ number }) => number === trial);
  return (
    <>
      <Heading title={data?.name ?? id} hasBackLink polled={polled}>
        {data && <Phase phase={data.phase} reason={data.trouble?.reason} />}
        {data && <Buttons data={data} act={act} />}
      </Heading>
      {outcome && (
        <Notice kind={outcome.kind} pinned>
          <span id="outcome">{outcome.text}</span>{' '}
          {!outcome.isPending && (
            <button type="button" onClick={dismiss}>
              Dismiss
            </button>
          )}
        </Notice>
      )}
      {opened && <TrialView key={opened.number} id={id} trial={opened} act={act} />}
      {data && (
        <ExperimentView
          data={data}
          live={{
            linkTo: (number) => linkTo({ ids: [id], trial: number }),
            offer: (edit) => (
              <button type="button" onClick={() => act({ type: 'range', ...edit, moreTrials: moreTrialsFor(data) })}>
                Widen it{data.needsTrials && `, with ${moreTrialsFor(data)} more trials`}
              </button>
            ),
            curves: (objective, chosen) => <AnyMetric {...{ id, data, objective, chosen }} />,
            forms: [<AddForm key="add" data={data} act={act} />, <RangeForm key="range" data={data} act={act} />],
          }}
        />
      )}
    </>
  );
}
