import { durationSeconds } from '../../operator/api/duration.ts';
import type { Experiment } from '../../operator/api/experiment.ts';
import { hasEnded, type Trial } from '../../operator/api/trial.ts';
import type { Run } from '../../operator/local/folder.ts';
import { clip, durationText, parametersText, printable } from './cells.ts';
import { rankTrials } from './ranking.ts';
import { tableText } from './table.ts';
import { valueText } from './value.ts';

function elapsedOf({ status }: Experiment, now: number): number {
  const since = status?.elapsedAt ? Math.max(0, now - Date.parse(status.elapsedAt)) / 1000 : 0;
  return (status?.elapsedSeconds ?? 0) + since;
}

/** The pace so far, carried on to the end of the budget. Undefined while there is nothing to go by. */
export function secondsLeft({ experiment, trials }: Run, now: number): number | undefined {
  const { spec, status } = experiment;
  const elapsed = elapsedOf(experiment, now);
  const { iterations, duration } = spec.budget ?? {};
  const shareOf = ({ status }: Trial): number => {
    if (status && hasEnded(status.phase)) return 1;
    return iterations ? Math.min(1, (status?.iteration ?? 0) / iterations) : 0;
  };
  const done = trials.reduce((sum, trial) => sum + shareOf(trial), 0);
  const byPace = status?.planned && done > 0 ? (elapsed * (status.planned - done)) / done : Infinity;
  const left = Math.min(byPace, duration ? durationSeconds(duration) - elapsed : Infinity);
  return Number.isFinite(left) ? Math.max(0, left) : undefined;
}

export function headline(run: Run, now: number): string {
  const { metadata, status } = run.experiment;
  const ended = run.trials.filter((trial) => trial.status && hasEnded(trial.status.phase)).length;
  const left = status?.phase === 'Running' ? secondsLeft(run, now) : undefined;
  return [
    `${metadata.name}: ${status?.phase ?? 'Pending'}${status?.reason ? ` (${status.reason})` : ''}`,
    `${ended}${status?.planned ? ` of ${status.planned}` : ''} trials ended`,
    `${durationText(elapsedOf(run.experiment, now))} elapsed`,
    ...(left === undefined ? [] : [`about ${durationText(left)} left`]),
  ].join(', ');
}

/** The running trials and the best of the others, in a table that fits the given size. */
export function leaderboard({ experiment, trials }: Run, size: { rows: number; columns: number }): string {
  const ranked = rankTrials(experiment, trials);
  const running = ranked.filter((trial) => trial.status?.phase === 'Running').slice(0, size.rows - 1);
  const shown = new Set(
    [...running, ...ranked]
      .filter((trial, i, all) => i < 2 * size.rows && all.indexOf(trial) === i)
      .slice(0, size.rows),
  );
  const exploits = trials.some((trial) => trial.status?.exploitCount);
  const metric = clip(experiment.spec.objectives?.[0]?.metric ?? 'value', 24);
  const head = ['TRIAL', 'PHASE', 'ITERATION', metric, ...(exploits ? ['EXPLOITS'] : []), 'PARAMETERS'];
  const rows = ranked
    .filter((trial) => shown.has(trial))
    .map(({ metadata, spec, status }) => [
      metadata.name,
      status?.phase ?? 'Pending',
      String(status?.iteration ?? 0),
      valueText(status?.value),
      ...(exploits ? [String(status?.exploitCount ?? 0)] : []),
      clip(parametersText(spec.parameters), size.columns),
    ]);
  return tableText(head, rows)
    .split('\n')
    .map((line) => (line.length > size.columns ? `${line.slice(0, size.columns - 1)}…` : line))
    .join('\n');
}

/** The best result and where its files lie. */
export function bestText({ spec, status }: Experiment): string {
  const best = status?.best;
  if (!best) return '';
  const lines = [
    `Best: ${spec.objectives?.[0]?.metric} = ${best.value} in ${best.trial}`,
    ...Object.entries(best.parameters).map(([name, value]) => `  ${name}: ${JSON.stringify(value)}`),
    ...(best.checkpoint ? [`Checkpoint: ${best.checkpoint}`] : []),
    ...(best.model ? [`Model: ${best.model}`] : []),
    ...(best.logDir ? [`Logs: ${best.logDir}`] : []),
  ];
  return printable(lines.join('\n'));
}
