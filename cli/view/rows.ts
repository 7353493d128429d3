import { trialName } from '../../operator/api/names.ts';
import { scoredParameters } from '../../operator/api/objective.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Step } from '../readers/attempts.ts';

/** A row of `tunelet results`. In a flat format its parameters and metrics become columns. */
export interface Row {
  parameters: Record<string, unknown>;
  metrics: Record<string, unknown>;
  attributes?: Record<string, unknown>;
  [field: string]: unknown;
}

export function trialRow({ metadata, spec, status }: Trial): Row {
  return {
    trial: metadata.name,
    phase: status?.phase ?? 'Pending',
    reason: status?.reason,
    iteration: status?.iteration ?? 0,
    value: status?.value,
    seconds: status?.seconds,
    exploits: status?.exploitCount,
    confirms: spec.confirms === undefined ? undefined : trialName(spec.experiment, spec.confirms),
    checkpoint: status?.checkpoint,
    message: status?.message,
    parameters: scoredParameters({ spec, status }),
    metrics: status?.metrics ?? {},
    attributes: status?.attributes,
  };
}

/** Empty for an attempt older than the exploits that the status still lists. */
function parametersAt({ spec, status }: Trial, attempt: number): Row['parameters'] {
  const { exploits = [], exploitCount = 0 } = status ?? {};
  if (attempt >= (spec.restore?.sinceAttempt ?? 0)) return status?.parameters ?? spec.parameters;
  const exploit = exploits.findLast((candidate) => candidate.attempt <= attempt);
  return exploit?.parameters ?? (exploitCount > exploits.length ? {} : (spec.initialParameters ?? {}));
}

export function stepRow(trial: Trial, attempt: number, { iteration, time, seconds, metrics }: Step): Row {
  return {
    trial: trial.metadata.name,
    attempt,
    iteration,
    time,
    seconds,
    parameters: parametersAt(trial, attempt),
    metrics,
  };
}

const NOT_FINITE: Record<string, number> = { nan: Number.NaN, inf: Infinity, '-inf': -Infinity };

/** The prefixes tell apart a parameter, a metric and a field with the same name. */
export function flatten({ parameters, metrics, attributes = {}, ...fields }: Row): Map<string, unknown> {
  const number = (value: unknown): unknown => NOT_FINITE[(value as { $float?: string } | null)?.$float ?? ''] ?? value;
  return new Map([
    ...Object.entries(fields),
    ...Object.entries(parameters).map(([name, value]): [string, unknown] => [`parameters/${name}`, value]),
    ...Object.entries(metrics).map(([name, value]): [string, unknown] => [`metrics/${name}`, number(value)]),
    ...Object.entries(attributes).map(([name, value]): [string, unknown] => [`attributes/${name}`, value]),
  ]);
}

/** The fields first, then every parameter, metric and attribute. The message is last, because it is long. */
export function orderColumns(names: Iterable<string>): string[] {
  const group = (name: string): number =>
    name === 'experiment'
      ? -2
      : ['parameters/', 'metrics/', 'attributes/', 'message'].findIndex((start) => name.startsWith(start));
  return [...names].sort((a, b) => group(a) - group(b));
}
