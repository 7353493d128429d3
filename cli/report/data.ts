import type { Values } from '../../operator/api/parameter.ts';
import type { Objective } from '../../operator/api/spec.ts';

// What the command embeds in the page, and the page's script draws.

export interface ReportTrial {
  name: string;
  number: number;
  phase: string;
  reason?: string;
  /** Why it was stopped early. */
  message?: string;
  iteration: number;
  /** Absent when it has none, or when it does not count. */
  value?: number;
  values?: number[];
  seconds?: number;
  parameters: Values;
  /** Only some trials include their curve, so that the page stays small. */
  curve?: number[][];
  exploits?: { iteration: number; donor: string; donorIteration: number }[];
}

export interface Axis {
  name: string;
  scale: 'linear' | 'log' | 'names';
}

/** A part of the best model's training, in one trial under one set of parameters. */
export interface LineageSegment {
  trial: string;
  from: number;
  to: number;
  parameters: Values;
}

export interface ReportData {
  name: string;
  facts: [label: string, text: string][];
  objectives: Objective[];
  /** Best first. */
  trials: ReportTrial[];
  best?: { trial: string; value: number; parameters: Values };
  /** The parameters that vary. */
  axes: Axis[];
  importance: { name: string; share: number }[];
  /** The names of the trials that no other beats on every objective. */
  front: string[];
  /** Empty when no trial was ever replaced. */
  lineage: LineageSegment[];
}
