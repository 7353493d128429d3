// What the Python package and `tunelet drive` say to each other, as lines of JSON. Both come from one build.
import * as z from 'zod';
import { GROUP } from '../../operator/api/names.ts';
import { json } from '../../operator/api/parameter.ts';
import type { Spec } from '../../operator/api/spec.ts';

/** A hash of the program and its search. An interrupted program finds its experiment by it. */
export const IDENTITY_ANNOTATION = `${GROUP}/driver`;
/** In the experiment's shared folder: the pickled trainable, its data and its code. */
export const PAYLOAD_FOLDER = 'driver';
/** In that folder: what turns a trial's parameters into its config. It stays as it was when the experiment started. */
export const SPACE_FILE = 'space.pkl';

const place = z.object({
  /** Where local runs get their folders. */
  dir: z.string(),
  /** A file with the cluster's part of the spec. Without it the run is local. */
  on: z.string().optional(),
  kubeconfig: z.string().optional(),
  context: z.string().optional(),
  namespace: z.string().optional(),
});

const run = z.object({
  type: z.literal('run'),
  place,
  name: z.string(),
  /** The user chose the name, so the first run gets it without a number. */
  named: z.boolean(),
  /** `start` continues an experiment of the same identity whose results no program has had. The others take the latest of the name,
   * and `continue` also gives it this spec's `budget.trials`. */
  mode: z.enum(['start', 'restore', 'continue', 'read']),
  spec: z.record(z.string(), json),
  identity: z.string(),
  /** A folder with the payload, which may contain links. */
  payload: z.string(),
  isClass: z.boolean().optional(),
  retryFailed: z.boolean(),
  /** What one trial asks for. With it, as many trials run at once as fit. */
  needs: z.object({ cpu: z.number(), gpu: z.number(), machineCpus: z.number(), atMost: z.int().optional() }).optional(),
  env: z.record(z.string(), z.string()),
  /** `end` allows a cluster's results to come all at once, which saves reading its volume again and again. */
  steps: z.enum(['none', 'end', 'live']),
  /** Only warnings are shown. */
  quiet: z.boolean(),
});
export type RunRequest = z.output<typeof run>;

/** What a request changes in the spec of an experiment that exists. */
export function editFor({ mode, spec, retryFailed }: RunRequest, stored: Spec): Partial<Spec> {
  return {
    ...(retryFailed && { retryFailed: (stored.retryFailed ?? 0) + 1 }),
    ...(mode === 'continue' && { budget: { ...stored.budget, trials: (spec.budget as { trials: number }).trials } }),
  };
}

/** The program's code may have changed since the experiment started. */
export const replacesPayload = ({ mode }: RunRequest): boolean => mode === 'restore' || mode === 'continue';

/** The first line of standard input. After `run`, a further line ends the experiment, and the end of input interrupts it. */
export const requestSchema = z.discriminatedUnion('type', [
  run,
  z.object({ type: z.literal('find'), place, name: z.string() }),
  z.object({ type: z.literal('fetch'), place, name: z.string(), path: z.string(), into: z.string() }),
]);

export type Event =
  /** `target` is what other commands take. `space` is the stored SPACE_FILE, if the experiment existed. */
  | { type: 'opened'; target: string; space?: string; namespace?: string; planned?: number }
  | { type: 'trial' | 'step'; number: number; [field: string]: unknown }
  | { type: 'message' | 'error'; text: string }
  | { type: 'found'; found: boolean }
  | { type: 'ended'; phase?: string; reason?: string; message?: string };

/** Each write wakes the program, and short trials give thousands of events a second. */
const BATCH = { milliseconds: 20, characters: 1024 * 1024 };
let unsent = '';

export function emit(event: Event): void {
  if (unsent === '') setTimeout(flush, BATCH.milliseconds);
  unsent += `${JSON.stringify(event)}\n`;
  if (unsent.length > BATCH.characters) flush();
}

export function flush(onWritten?: () => void): void {
  process.stdout.write(unsent, onWritten);
  unsent = '';
}

export interface Signals {
  /** The program wants no more trials, and still wants the results. */
  stopped: AbortSignal;
  /** The program is interrupted or gone. */
  interrupted: AbortSignal;
}
