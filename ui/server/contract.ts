import * as z from 'zod';
import type { Experiment } from '../../operator/api/experiment.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Listing, LocalState } from '../listing.ts';

export const actionSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('suspend') }),
  z.object({ type: z.literal('resume') }),
  z.object({ type: z.literal('retry'), trial: z.int().optional() }),
  z.object({
    type: z.literal('add'),
    values: z.array(z.tuple([z.string(), z.string()])).min(1, 'Give at least one value.'),
  }),
  z.object({
    type: z.literal('range'),
    parameter: z.string(),
    min: z.number(),
    max: z.number(),
    moreTrials: z.int().min(0),
  }),
]);
export type Action = z.output<typeof actionSchema>;

export interface ActionResult {
  text: string;
  warnings: string[];
}

/** One experiment, wherever it is. */
export interface Source {
  run: {
    readonly experiment: Experiment;
    readonly problem?: string;
    /** Returns the numbers of the trials that may have changed or been deleted. */
    refresh(): number[];
    trial(number: number): Trial | undefined;
  };
  local(): Promise<LocalState | undefined>;
  /** Every result of every attempt, in order. */
  forEachStep(
    trial: Trial,
    use: (step: { iteration: number; metrics: Record<string, unknown> }) => void,
  ): Promise<void>;
  log(trial: Trial): Promise<string>;
  act(action: Action): Promise<ActionResult>;
  close(): Promise<void>;
}

export interface ServerOptions {
  /** 0 for a free one. */
  port: number;
  script: string;
  list(): Promise<Listing>;
  open(id: string): Promise<Source>;
}
