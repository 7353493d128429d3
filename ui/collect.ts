import { findingsOf } from '../analysis/findings/findings.ts';
import { importanceOf } from '../analysis/importance.ts';
import { lineageOf } from '../analysis/lineage.ts';
import { rankTrials } from '../analysis/ranking.ts';
import { durationText, stopMessage } from '../analysis/text.ts';
import type { Experiment } from '../operator/api/experiment.ts';
import { countedValue, scoredParameters, signOf } from '../operator/api/objective.ts';
import { schedulerKind } from '../operator/api/scheduler.ts';
import type { Trial } from '../operator/api/trial.ts';
import type { Axis, ReportData, ReportTrial } from './data.ts';
import { downsample } from './downsample.ts';
import { gpuHoursOf, hoursText, type LocalState, phaseOf } from './listing.ts';

interface Run {
  experiment: Experiment;
  /** By rising number. */
  trials: Trial[];
}

const ERROR_LENGTH = 160;
const MAX_CURVES = 200;

function trialOf(trial: Trial, curve: number[][] | undefined): ReportTrial {
  const { metadata, spec, status } = trial;
  return {
    name: metadata.name,
    number: spec.number,
    phase: status?.phase ?? 'Pending',
    reason: status?.reason,
    message: status?.phase === 'Failed' ? status.message?.split('\n')[0]?.slice(0, ERROR_LENGTH) : stopMessage(status),
    iteration: status?.iteration ?? 0,
    value: countedValue(status),
    values: status?.values,
    seconds: status?.seconds,
    parameters: scoredParameters(trial),
    confirms: spec.confirms,
    curve,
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
    const first = JSON.stringify(values[0]);
    if (values.every((value) => JSON.stringify(value) === first)) return [];
    const declared = definitions.get(name);
    const numeric = !declared?.choice && values.every((value) => value === undefined || typeof value === 'number');
    return [{ name, scale: numeric ? ((declared?.float ?? declared?.int)?.scale ?? 'linear') : 'names' }];
  });
}

function factsOf({ experiment, trials }: Run, phase: string): ReportData['facts'] {
  const { spec, status } = experiment;
  const counts = Object.entries(status?.trials ?? {}).filter(([, count]) => count > 0);
  const inSlots = trials.reduce((sum, trial) => sum + (trial.status?.seconds ?? 0), 0);
  const facts = {
    Phase: `${phase}${status?.reason ? ` (${status.reason})` : ''}`,
    Trials:
      counts.map(([name, count]) => `${count} ${name}`).join(', ') +
      (status?.planned ? ` (${status.planned} planned)` : ''),
    Search: status?.search && `${status.search.algorithm}, seed ${status.search.seed}`,
    Scheduler: schedulerKind(spec.scheduler),
    Exploits: status?.exploits?.toString(),
    Time: `${durationText(status?.elapsedSeconds ?? 0)}, and ${durationText(inSlots)} over all trials`,
    'GPU hours': hoursText({ gpuHours: gpuHoursOf(experiment) }),
    Checkpoint: status?.best?.checkpoint,
  };
  return Object.entries(facts).flatMap(([label, text]): ReportData['facts'] => (text ? [[label, text]] : []));
}

export type Analysis = Pick<ReportData, 'axes' | 'importance' | 'findings'>;

export function analysisOf(run: Run): Analysis {
  const axes = axesOf(run);
  // A diverged trial is the worst of all, and says a lot about its parameters.
  const informative = run.trials.filter(
    ({ status }) => countedValue(status) !== undefined || status?.reason === 'Diverged',
  );
  const sign = signOf(run.experiment.spec.objectives[0]);
  const losses = informative.map(({ status }) => -sign * (countedValue(status) ?? -sign * Number.MAX_VALUE));
  const importance = axes.flatMap(({ name }) => {
    const share = importanceOf(
      informative.map((trial) => scoredParameters(trial)[name]),
      losses,
    );
    return share === undefined ? [] : [{ name, share }];
  });
  return {
    axes,
    importance: importance.sort((a, b) => b.share - a.share),
    findings: findingsOf(run.experiment, run.trials),
  };
}

/** What the live page's server knows besides, or has at hand. */
interface Known {
  local?: LocalState;
  curveOf?(trial: Trial): number[][] | undefined;
  analysis?: Analysis;
}

export function reportDataOf(run: Run, known: Known = {}): ReportData {
  const { local, curveOf = (trial: Trial) => trial.status?.curve, analysis = analysisOf(run) } = known;
  const { metadata, spec, status } = run.experiment;
  const phase = phaseOf(run.experiment, local);
  const { reason, message = '' } = status?.phase === 'Succeeded' ? {} : (status ?? {});
  const ranked = rankTrials(run.experiment, run.trials);
  const running = ranked.filter((trial) => trial.status?.phase === 'Running').slice(0, MAX_CURVES / 4);
  const withCurves = new Set([...downsample(ranked, MAX_CURVES), ...running]);
  const trials = ranked.map((trial) => trialOf(trial, withCurves.has(trial) ? curveOf(trial) : undefined));
  const bestTrial = ranked.find((trial) => trial.metadata.name === status?.best?.trial);
  return {
    name: metadata.name,
    phase,
    trouble: reason ? { reason, message } : undefined,
    warnings: status?.warnings,
    facts: factsOf(run, phase),
    objectives: spec.objectives,
    parameters: spec.parameters,
    trials,
    best: status?.best,
    confirmed: status?.confirmed,
    defaults: status?.defaults,
    ...analysis,
    front: status?.front?.map((point) => point.trial) ?? [],
    lineage: bestTrial && trials.some((trial) => trial.exploits) ? lineageOf(bestTrial, run.trials) : [],
  };
}
