import type { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { fingerprint } from '../api/rules/change.ts';
import { type Spec, specSchema } from '../api/spec.ts';
import type { RunFolder } from './folder.ts';
import type { Edit } from './open-run.ts';

// A running process takes edits on the socket of its lock, which only its own user can reach. A request is one JSON
// value, and so is the reply.

const requestSchema = z.object({
  /** The generation that the edit was made from. */
  generation: z.int(),
  spec: specSchema,
  annotations: z.record(z.string(), z.string()).optional(),
});
export type EditRequest = z.output<typeof requestSchema>;
export type EditReply = { result: 'taken' | 'again' } | { result: 'refused'; message: string };

/** The workers and their GPUs are laid out from these when the run starts. */
const FIXED_WHILE_RUNNING: Record<string, (spec: Spec) => unknown> = {
  template: (spec) => spec.template,
  workers: (spec) => spec.workers,
  'budget.parallel': (spec) => spec.budget.parallel,
  suspend: (spec) => spec.suspend,
};

export class EditInbox {
  #run?: { folder: RunFolder; apply(edit: Edit): boolean };

  /** Until then, a sender is told to try again. */
  open(folder: RunFolder, apply: (edit: Edit) => boolean): void {
    this.#run = { folder, apply };
  }

  /** Most peers only check that the lock's holder is alive, and send nothing. */
  receive(peer: Socket): void {
    peer.unref().on('error', () => {});
    json(peer.iterator({ destroyOnReturn: false })).then(
      (request) => peer.end(JSON.stringify(this.#answer(request))),
      () => peer.destroy(),
    );
  }

  #answer(request: unknown): EditReply {
    try {
      const edit = requestSchema.parse(request);
      const stored = this.#run?.folder.experiment;
      if (stored?.metadata.generation !== edit.generation) return { result: 'again' };
      const [field] =
        Object.entries(FIXED_WHILE_RUNNING).find(
          ([, read]) => fingerprint(read(stored.spec)) !== fingerprint(read(edit.spec)),
        ) ?? [];
      const solution = 'Stop it with `tunelet suspend` or Ctrl-C first.';
      if (field)
        return { result: 'refused', message: `spec.${field}: cannot change while a local run is running. ${solution}` };
      return { result: this.#run?.apply(edit) ? 'taken' : 'again' };
    } catch (error) {
      return { result: 'refused', message: `The run could not take the edit: ${(error as Error).message}` };
    }
  }
}
