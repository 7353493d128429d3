import type { VNode } from 'preact';
import { useCallback, useState } from 'preact/hooks';
import type { ReportData, ReportTrial } from '../data.ts';
import { type AxisScale, type Brushes, FAILED_AT, isDrawn, OBJECTIVE } from './axis-scales.ts';
import { Drawing, Panel } from './panel.tsx';
import { MAX_LINES, parallelPlot } from './parallel-plot.ts';

interface Props {
  data: ReportData;
  chosen: ReportTrial[];
  scales: AxisScale[];
  brushes: Brushes;
  setBrushes(brushes: Brushes): void;
}

/** The sliders do by keyboard what dragging along an axis does. */
export function ParallelCoordinates({ data, chosen, scales, brushes, setBrushes }: Props): VNode {
  const [picked, pick] = useState(OBJECTIVE);
  const onBrush = useCallback(
    (key: string, range: [number, number] | undefined): void => {
      const rest = [...brushes].filter(([other]) => other !== key);
      setBrushes(new Map(range ? [...rest, [key, range]] : rest));
      pick(key);
    },
    [brushes, setBrushes],
  );
  const draw = useCallback(
    (width: number) => [
      parallelPlot({ trials: data.trials, chosen, best: data.best?.trial, scales, brushes, onBrush }, width),
    ],
    [data, chosen, scales, brushes, onBrush],
  );
  const axis = (scales.find(({ key }) => key === picked) ?? scales.at(-1)) as AxisScale;
  const [low, high] = brushes.get(axis.key) ?? [FAILED_AT, 1];
  const slider = (label: string, value: number, rangeWith: (value: number) => [number, number]): VNode => (
    <label>
      {label} {axis.textAt(value)}
      <input
        type="range"
        aria-label={label}
        aria-valuetext={axis.textAt(value)}
        min={FAILED_AT}
        max={1}
        step={0.05}
        value={value}
        onInput={({ currentTarget }) => onBrush(axis.key, rangeWith(currentTarget.valueAsNumber))}
      />
    </label>
  );
  const drawn = chosen.filter(isDrawn).length;
  const notes = [
    'One line for each trial. Better ones are darker, and failed ones are red and dashed. Drag along an axis to select.',
    brushes.size > 0 && `${drawn} are selected, here, in the curves and in the table.`,
    drawn > MAX_LINES && `A sample of the ${drawn} is drawn.`,
    scales.length - 1 < data.axes.length &&
      `The ${scales.length - 1} most important of ${data.axes.length} parameters are shown.`,
  ];
  return (
    <Panel id="parallel" title="Parallel coordinates" note={notes.filter(Boolean).join(' ')} wide>
      <Drawing draw={draw} scrolls />
      <form onSubmit={(event) => event.preventDefault()}>
        <label>
          Axis
          <select value={axis.key} onChange={({ currentTarget }) => pick(currentTarget.value)}>
            {scales.map(({ key, label }) => (
              <option key={key} value={key}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {slider('From', low, (value) => [value, Math.max(value, high)])}
        {slider('To', high, (value) => [Math.min(low, value), value])}
        <button type="button" disabled={brushes.size === 0} onClick={() => setBrushes(new Map())}>
          Clear selection
        </button>
      </form>
    </Panel>
  );
}
