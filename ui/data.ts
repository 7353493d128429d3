import type { Finding } from '../analysis/findings/contract.ts';
import type { LineageSegment } from '../analysis/lineage.ts';
import type { ExperimentStatus } from '../operator/api/experiment.ts';
import type { Parameter, Values } from '../operator/api/parameter.ts';
import type { Objective } from '../operator/api/spec.ts';

// What a report embeds or the server sends, and the page's script draws.

export interface ReportTrial {
  name: string;
  number: number;
  phase: string;
  reason?: string;
  /** Why it was stopped early, or the start of why it failed. */
  message?: string;
  iteration: number;
  /** Absent when it has none, or when it does not count. */
  value?: number;
  values?: number[];
  seconds?: number;
  parameters: Values;
  /** The number of the trial that it repeats. */
  confirms?: number;
  /** Only some trials include their curve, so that the page stays small. */
  curve?: number[][];
  exploits?: { iteration: number; donor: string; donorIteration: number }[];
}

export interface Axis {
  name: string;
  scale: 'linear' | 'log' | 'names';
}

export interface ReportData extends Pick<ExperimentStatus, 'confirmed' | 'defaults' | 'warnings'> {
  name: string;
  phase: string;
  /** Why it is stalled or has failed. */
  trouble?: { reason: string; message: string };
  facts: [label: string, text: string][];
  objectives: Objective[];
  parameters: Parameter[];
  /** Best first. */
  trials: ReportTrial[];
  best?: Pick<NonNullable<ExperimentStatus['best']>, 'trial' | 'value' | 'mean' | 'standardError' | 'parameters'>;
  findings: Finding[];
  /** The parameters that vary. */
  axes: Axis[];
  importance: { name: string; share: number }[];
  /** The names of the trials that no other beats on every objective. */
  front: string[];
  /** Empty when no trial was ever replaced. */
  lineage: LineageSegment[];
}

export interface LiveData extends ReportData {
  /** The names of all metrics. */
  metrics: string[];
  /** Absent if it has finished, and has no edit to act on. */
  offers?: 'suspend' | 'resume';
  /** Whether `budget.trials` limits it, and is used up. */
  needsTrials: boolean;
}

/** `data` is absent if the page has this version already. */
export interface Update {
  version: string;
  /** It has only the trials that have changed since the page's version, and the numbers of all, best first. */
  data?: Omit<LiveData, 'trials'> & { changed: ReportTrial[]; order: number[] };
  /** Why it may be out of date. */
  problem?: string;
}

export interface TrialDetail {
  message?: string;
  metrics: Record<string, number>;
  checkpoint?: string;
  worker?: string;
}

export type MetricCurves = { name: string; curve: number[][] }[];
