import { countedValue, scoredParameters, signOf } from '../../operator/api/objective.ts';
import { schedulerKind } from '../../operator/api/scheduler.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Run } from '../../operator/local/folder.ts';
import { durationText, stopMessage } from '../view/cells.ts';
import { rankTrials } from '../view/ranking.ts';
import type { Axis, ReportData, ReportTrial } from './data.ts';
import { downsample } from './downsample.ts';
import { importanceOf } from './importance.ts';
import { lineageOf } from './lineage.ts';

const MAX_CURVES = 200;

function trialOf(trial: Trial, withCurve: boolean): ReportTrial {
  const { metadata, spec, status } = trial;
  return {
    name: metadata.name,
    number: spec.number,
    phase: status?.phase ?? 'Pending',
    reason: status?.reason,
    message: stopMessage(status),
    iteration: status?.iteration ?? 0,
    value: countedValue(status),
    values: status?.values,
    seconds: status?.seconds,
    parameters: scoredParameters(trial),
    curve: withCurve ? status?.curve : undefined,
    exploits: status?.exploits?.map(({ iteration, donor, donorIteration }) => ({ iteration, donor, donorIteration })),
  };
}

function axesOf({ experiment, trials }: Run): Axis[] {
  const all = trials.flatMap(({ spec, status }) => [
    status?.parameters ?? spec.parameters,
    ...(spec.initialParameters ? [spec.initialParameters] : []),
    ...(status?.exploits ?? []).map((exploit) => exploit.parameters),
  ]);
  const defined = [...trials.flatMap(({ status }) => status?.space ?? []), ...experiment.spec.parameters];
  const definitions = new Map(defined.map((parameter) => [parameter.name, parameter]));
  return [...new Set(all.flatMap(Object.keys))].flatMap((name): Axis[] => {
    const values = all.map((parameters) => parameters[name]);
    if (new Set(values.map((value) => JSON.stringify(value))).size < 2) return [];
    const declared = definitions.get(name);
    const numeric = !declared?.choice && values.every((value) => value === undefined || typeof value === 'number');
    return [{ name, scale: numeric ? ((declared?.float ?? declared?.int)?.scale ?? 'linear') : 'names' }];
  });
}

function factsOf({ experiment: { spec, status }, trials }: Run): ReportData['facts'] {
  const counts = Object.entries(status?.trials ?? {}).filter(([, count]) => count > 0);
  const inSlots = trials.reduce((sum, trial) => sum + (trial.status?.seconds ?? 0), 0);
  const facts = {
    Phase: `${status?.phase ?? 'Pending'}${status?.reason ? ` (${status.reason})` : ''}`,
    Cause: status?.phase === 'Succeeded' ? undefined : status?.message,
    Trials: counts.map(([phase, count]) => `${count} ${phase}`).join(', '),
    Search: status?.search && `${status.search.algorithm}, seed ${status.search.seed}`,
    Scheduler: schedulerKind(spec.scheduler),
    Exploits: status?.exploits?.toString(),
    Time: `${durationText(status?.elapsedSeconds ?? 0)}, and ${durationText(inSlots)} over all trials`,
    Checkpoint: status?.best?.checkpoint,
  };
  return Object.entries(facts).flatMap(([label, text]): ReportData['facts'] => (text ? [[label, text]] : []));
}

export function reportDataOf(run: Run): ReportData {
  const { metadata, spec, status } = run.experiment;
  const ranked = rankTrials(run.experiment, run.trials);
  const withCurves = new Set(downsample(ranked, MAX_CURVES));
  const trials = ranked.map((trial) => trialOf(trial, withCurves.has(trial)));
  const axes = axesOf(run);
  // A diverged trial is the worst of all, and says a lot about its parameters.
  const informative = trials.filter((trial) => trial.value !== undefined || trial.reason === 'Diverged');
  const sign = signOf(spec.objectives[0]);
  const losses = informative.map(({ value }) => (value === undefined ? Number.MAX_VALUE : -sign * value));
  const importance = axes.flatMap(({ name }) => {
    const share = importanceOf(
      informative.map((trial) => trial.parameters[name]),
      losses,
    );
    return share === undefined ? [] : [{ name, share }];
  });
  const bestTrial = ranked.find((trial) => trial.metadata.name === status?.best?.trial);
  return {
    name: metadata.name,
    facts: factsOf(run),
    objectives: spec.objectives,
    trials,
    best: status?.best,
    axes,
    importance: importance.sort((a, b) => b.share - a.share),
    front: status?.front?.map((point) => point.trial) ?? [],
    lineage: bestTrial && trials.some((trial) => trial.exploits) ? lineageOf(bestTrial, run.trials) : [],
  };
}
