import type { Values } from '../../operator/api/parameter.ts';

export interface RangeEdit {
  parameter: string;
  min: number;
  max: number;
}

export interface Finding {
  /** The same for as long as it is the same finding, whatever its figures. */
  key: string;
  text: string;
  parameter?: string;
  edit?: RangeEdit;
}

/** One of the search's trials that has succeeded, been outperformed or failed. */
export interface Result {
  parameters: Values;
  /** Higher is better. Absent if it failed. */
  score?: number;
  /** Why it failed. */
  reason?: string;
}

/** The most that each kind of finding may be reported by chance. It is low, since a user looks again and again. */
export const SIGNIFICANCE = 0.002;
