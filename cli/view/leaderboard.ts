import { confirmedText, defaultsText, durationText, meanText, totalsOf, valueText } from '../../analysis/text.ts';
import { durationSeconds } from '../../operator/api/duration.ts';
import type { Best, Experiment, ExperimentStatus } from '../../operator/api/experiment.ts';
import { scoredParameters } from '../../operator/api/objective.ts';
import { displayText } from '../../operator/api/typed-float.ts';
import type { RunView } from '../../operator/local/folder.ts';
import { clip, parametersText, printable } from './cells.ts';
import type { Standings } from './standings.ts';
import { tableText } from './table.ts';

function elapsedOf({ status }: Experiment, now: number): number {
  const since = status?.elapsedAt ? Math.max(0, now - Date.parse(status.elapsedAt)) / 1000 : 0;
  return (status?.elapsedSeconds ?? 0) + since;
}

/** Extrapolates the rate so far to the end of the budget. Undefined while there is no basis for an estimate. */
export function secondsLeft(experiment: Experiment, standings: Standings, now: number): number | undefined {
  const { spec, status } = experiment;
  const elapsed = elapsedOf(experiment, now);
  const { iterations, duration } = spec.budget ?? {};
  const partlyDone = iterations ? Math.min(standings.unfinished, standings.unfinishedIterations / iterations) : 0;
  const done = standings.finished + partlyDone;
  const byRate = status?.planned && done > 0 ? (elapsed * (status.planned - done)) / done : Infinity;
  const byTotals = totalsOf(experiment).map(({ used, limit }) =>
    used > 0 ? (elapsed * (limit - used)) / used : Infinity,
  );
  const left = Math.min(byRate, ...byTotals, duration ? durationSeconds(duration) - elapsed : Infinity);
  return Number.isFinite(left) ? Math.max(0, left) : undefined;
}

export function headline(experiment: Experiment, standings: Standings, now: number): string {
  const { metadata, status } = experiment;
  const left = status?.phase === 'Running' ? secondsLeft(experiment, standings, now) : undefined;
  return [
    `${metadata.name}: ${status?.phase ?? 'Pending'}${status?.reason ? ` (${status.reason})` : ''}`,
    `${standings.finished}${status?.planned ? ` of ${status.planned}` : ''} trials finished`,
    ...totalsOf(experiment).map(
      ({ used, limit, unit }) => `${Number.isInteger(used) ? used : Number(used.toPrecision(3))} of ${limit} ${unit}`,
    ),
    `${durationText(elapsedOf(experiment, now))} elapsed`,
    ...(left === undefined ? [] : [`about ${durationText(left)} left`]),
  ].join(', ');
}

/** The running trials and the best of the others, in a table that fits the given size. */
export function leaderboard(run: RunView, standings: Standings, size: { rows: number; columns: number }): string {
  const exploits = standings.hasExploits;
  const metric = clip(run.experiment.spec.objectives?.[0]?.metric ?? 'value', 24);
  const head = ['TRIAL', 'PHASE', 'ITERATION', metric, ...(exploits ? ['EXPLOITS'] : []), 'PARAMETERS'];
  const rows = standings
    .top(size.rows)
    .flatMap((number) => run.trial(number) ?? [])
    .map(({ metadata, spec, status }) => [
      metadata.name,
      status?.phase ?? 'Pending',
      String(status?.iteration ?? 0),
      valueText(status?.value),
      ...(exploits ? [String(status?.exploitCount ?? 0)] : []),
      clip(parametersText(scoredParameters({ spec, status })), size.columns),
    ]);
  return tableText(head, rows)
    .split('\n')
    .map((line) => (line.length > size.columns ? `${line.slice(0, size.columns - 1)}…` : line))
    .join('\n');
}

/** Empty when the checkpoint scored the best value. */
function scoreNote({ value, checkpointValue, checkpointIteration }: Best): string {
  if (checkpointIteration === undefined || checkpointValue === value) return '';
  const scored = checkpointValue === undefined ? 'was not scored' : `scored ${checkpointValue}, not ${value}`;
  return ` (from iteration ${checkpointIteration}, which ${scored})`;
}

function confirmedLines({ confirmed = [] }: ExperimentStatus): string[] {
  const lines = confirmed.map((one) => `  ${confirmedText(one)}`);
  return lines.length > 0 ? ['Means on new seeds, with their standard errors:', ...lines] : [];
}

/** The best result and where its files are. */
export function bestText({ spec, status }: Experiment): string {
  const best = status?.best;
  if (!best) return '';
  const result =
    best.mean === undefined
      ? `${best.value} in ${best.trial}`
      : `${meanText(best.mean, best.standardError)} on new seeds, and ${best.value} in ${best.trial}`;
  const lines = [
    `Best: ${spec.objectives?.[0]?.metric} = ${result}`,
    ...Object.entries(best.parameters).map(([name, value]) => `  ${name}: ${displayText(value)}`),
    ...confirmedLines(status),
    ...(status.defaults ? [`Defaults: ${defaultsText(status.defaults)}`] : []),
    ...(best.checkpoint ? [`Checkpoint: ${best.checkpoint}${scoreNote(best)}`] : []),
    ...(best.model ? [`Model: ${best.model}${scoreNote(best)}`] : []),
    ...(best.logDir ? [`Logs: ${best.logDir}`] : []),
  ];
  return printable(lines.join('\n'));
}
