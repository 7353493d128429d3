import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { durationText, valueText } from '../../../analysis/text.ts';
import { hoursText, type Listing, type ListRow, progressText } from '../../listing.ts';
import { Panel, Phase } from '../panel.tsx';
import { linkTo } from './address.ts';
import { Heading } from './heading.tsx';
import { ask, usePolled } from './requests.ts';

const LIST_MS = 1500;
const HEADS = ['Compare', 'Name', 'Phase', 'Trials', 'Running', 'Best', 'GPU hours', 'Time', 'Where'];

function Row({ row, isTicked, toggle }: { row: ListRow; isTicked: boolean; toggle(): void }): VNode {
  const { id, name, phase, reason, message, progress, running, metric, best, seconds, folder } = row;
  return (
    <tr>
      <td>
        <input type="checkbox" aria-label={`Compare ${name}`} checked={isTicked} onChange={toggle} />
      </td>
      <td>
        <a href={linkTo({ ids: [id] })}>{name}</a>
      </td>
      <td title={message}>
        <Phase phase={phase} reason={reason} /> {phase !== 'Succeeded' && reason}
      </td>
      <td>
        {progress !== undefined && <progress value={progress} aria-label="Budget used" />}
        {progressText(row)}
      </td>
      <td>{running || ''}</td>
      <td>{best !== undefined && `${metric} = ${valueText(best)}`}</td>
      <td>{hoursText(row)}</td>
      <td>{durationText(seconds)}</td>
      <td title={folder}>{folder?.split('/').slice(-2).join('/') ?? 'cluster'}</td>
    </tr>
  );
}

export function ExperimentList(): VNode {
  const polled = usePolled<Listing>('list', LIST_MS, async (last) => {
    const listing = await ask<Listing>('list');
    // What was known stays while the cluster does not answer.
    const hasFailed = listing.rows.length === 0 && listing.problems.length > 0;
    return [hasFailed && last ? last : listing, listing.problems.join('\n') || undefined];
  });
  const [ticked, setTicked] = useState<string[]>([]);
  const toggle = (id: string): void =>
    setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id]);
  const rows = polled.value?.rows;
  return (
    <>
      <Heading title="Experiments" polled={polled}>
        <div class="row">
          <button type="button" disabled={ticked.length < 2} onClick={() => location.assign(linkTo({ ids: ticked }))}>
            Compare the ticked ones
          </button>
        </div>
      </Heading>
      {rows?.length === 0 && !polled.problem && (
        <Panel
          id="list"
          title="No experiments yet"
          note="One appears here once it is started with tunelet run, tunelet submit or kubectl apply."
          wide
        />
      )}
      {rows && rows.length > 0 && (
        <section id="list" class="wide scroll">
          <table>
            <thead>
              <tr>
                {HEADS.map((head) => (
                  <th key={head} scope="col">
                    {head}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row) => (
                <Row key={row.id} row={row} isTicked={ticked.includes(row.id)} toggle={() => toggle(row.id)} />
              ))}
            </tbody>
          </table>
        </section>
      )}
    </>
  );
}
