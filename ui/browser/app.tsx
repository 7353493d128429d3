import { render, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Comparison } from './comparison.tsx';
import { useAddress } from './live/address.ts';
import { Heading } from './live/heading.tsx';
import { ExperimentList } from './live/list.tsx';
import { OneExperiment } from './live/one-experiment.tsx';
import { useExperiments } from './live/requests.ts';

function SideBySide({ ids }: { ids: string[] }): VNode {
  const polled = useExperiments(ids);
  const { value } = polled;
  const all = useMemo(() => {
    const areDistinct = new Set(value?.map(({ name }) => name)).size === ids.length;
    return areDistinct ? value : value?.map((data, i) => ({ ...data, name: ids[i] as string }));
  }, [value, ids]);
  return (
    <>
      <Heading title="Comparison" hasBackLink polled={polled} />
      {all && <Comparison all={all} />}
    </>
  );
}

function App(): VNode {
  const { ids, trial } = useAddress();
  const [id] = ids;
  if (id === undefined) return <ExperimentList />;
  return ids.length > 1 ? <SideBySide ids={ids} /> : <OneExperiment key={id} id={id} trial={trial} />;
}

render(<App />, document.querySelector('main') as Element);
