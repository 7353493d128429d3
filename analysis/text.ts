import type { Experiment, ExperimentStatus } from '../operator/api/experiment.ts';
import type { Json, Parameter } from '../operator/api/parameter.ts';
import type { TrialStatus } from '../operator/api/trial.ts';
import { displayText } from '../operator/api/typed-float.ts';

// The browser runs this file too, so it uses nothing of Node.

export function valueText(value: Json | undefined): string {
  if (value === undefined) return '';
  if (typeof value === 'number') return String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
  return typeof value === 'string' ? value : displayText(value);
}

/** Why a trial was stopped early, such as its rank and the cut-off. A failure's message is too long for one line. */
export function stopMessage(status: TrialStatus | undefined): string | undefined {
  return status?.phase === 'Stopped' ? status.message : undefined;
}

export function durationText(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h${Math.floor((whole % 3600) / 60)}m`;
}

export function domainText({ float, int, choice }: Partial<Parameter> = {}): string | undefined {
  const range = float ?? int;
  return range ? `${range.min} to ${range.max}` : choice?.map(valueText).join(', ');
}

/** A mean with its standard error, if that is known. */
export function meanText(mean: number, error: number | undefined): string {
  return error === undefined ? valueText(mean) : `${valueText(mean)} ± ${Number(error.toPrecision(2))}`;
}

export function confirmedText({
  trial,
  mean,
  standardError,
  seeds,
  failed,
}: NonNullable<ExperimentStatus['confirmed']>[number]): string {
  const result = mean === undefined ? 'no value' : `${meanText(mean, standardError)} over ${seeds}`;
  return `${trial}: ${result}${failed ? `, and ${failed} failed` : ''}`;
}

/** For each total budget: how much of it is used. */
export function totalsOf({ spec, status }: Experiment): { used: number; limit: number; unit: string }[] {
  const { totalIterations, gpuHours } = spec.budget ?? {};
  return [
    ...(totalIterations ? [{ used: status?.used?.iterations ?? 0, limit: totalIterations, unit: 'iterations' }] : []),
    ...(gpuHours ? [{ used: status?.used?.gpuHours ?? 0, limit: gpuHours, unit: 'GPU hours' }] : []),
  ];
}

export function defaultsText({ trial, value, gain, gainError }: NonNullable<ExperimentStatus['defaults']>): string {
  const result = gain > 0 ? `the best is better by ${meanText(gain, gainError)}` : 'no trial is better';
  return `${valueText(value)} in ${trial}; ${result}`;
}
