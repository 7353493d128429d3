import { randomBytes } from 'node:crypto';
import type { Cause } from '../../../reasons/table.ts';
import { FOLDER_LOST, type FolderAnswer, type FolderOrder } from '../../../trial-runner/protocol/record.ts';
import { childName } from '../../api/names.ts';
import type { Spec } from '../../api/spec.ts';
import type { Input } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import type { PodSet } from '../workers/pod-set.ts';

const HELPER_PLAN = { role: 'helper' as const, slots: 1, single: false, revision: '', attempts: [] };
/** A pod that has ended is replaced no sooner than this. */
const HELPER_RETRY_MS = 10_000;

/** A sidecar did not carry out a folder order. */
export class FolderError extends Error {
  override readonly name = 'FolderError';
}

/** Sends folder orders to any of an experiment's sidecars that takes them, or to a helper pod of its own. */
export class FolderClient {
  /** Why the helper pod is of no use so far. */
  helperCause?: Cause;
  /** Called with every answer, also one that was not asked for. */
  onAnswer?: (answer: FolderAnswer) => void;
  readonly #context: ExperimentContext;
  readonly #podSet: PodSet;
  readonly #usable = new Set<string>();
  readonly #calls = new Map<string, PromiseWithResolvers<FolderAnswer> & { worker: string }>();
  #helper?: string;
  #helperRetryAt = 0;
  #sent = 0;

  constructor(context: ExperimentContext, podSet: PodSet) {
    this.#context = context;
    this.#podSet = podSet;
    context.signal.addEventListener('abort', () => {
      for (const call of this.#calls.values()) call.reject(context.signal.reason);
    });
  }

  get isConnected(): boolean {
    return this.#usable.size > 0;
  }

  uses(worker: string): boolean {
    return this.#usable.has(worker);
  }

  /** Its pod is about to be deleted. The orders that it has are still answered. */
  stopUsing(worker: string): void {
    this.#usable.delete(worker);
  }

  onInput(input: Input): void {
    if (!('worker' in input)) return;
    const { worker } = input;
    if (worker === this.#helper) this.#followHelper(input);
    if (input.type === 'workerState') return;
    if (input.type !== 'notice') return void this.#drop(worker);
    const { notice } = input;
    if (notice.type === 'hello' && notice.records && !notice.draining) this.#usable.add(worker);
    if (notice.type === 'draining') this.stopUsing(worker);
    if (notice.type !== 'taskDone') return;
    const call = this.#calls.get(notice.id);
    if (call?.worker !== worker && notice.id !== FOLDER_LOST) return;
    this.#calls.delete(notice.id);
    if (notice.folder) this.onAnswer?.(notice.folder);
    if (notice.folder) call?.resolve(notice.folder);
    else call?.reject(new FolderError(notice.error));
  }

  orderFor(root: string, request: FolderOrder['request']): FolderOrder {
    return { type: 'folder', id: `folder-${this.#sent++}`, root, experiment: this.#context.owner, request };
  }

  /** The order is sent before this returns, to the preferred worker if that takes it. */
  ask(root: string, request: FolderOrder['request'], preferred = ''): Promise<FolderAnswer> {
    const [worker] = this.uses(preferred) ? [preferred] : this.#usable;
    if (!worker) return Promise.reject(new FolderError('no pod is connected'));
    const order = this.orderFor(root, request);
    const call = { ...Promise.withResolvers<FolderAnswer>(), worker };
    this.#calls.set(order.id, call);
    this.#podSet.send(worker, order);
    return call.promise;
  }

  /** Starts a helper pod, unless there is one. */
  startHelper(spec: Spec, purpose: string): void {
    if (this.#helper || performance.now() < this.#helperRetryAt) return;
    this.#helper = childName(this.#context.owner.name, `${purpose}-${randomBytes(3).toString('hex')}`);
    this.helperCause = undefined;
    this.#podSet.start({ spec, name: this.#helper, plan: HELPER_PLAN });
  }

  stopHelper(): void {
    const helper = this.#helper;
    this.#helper = undefined;
    if (!helper) return;
    this.stopUsing(helper);
    this.#podSet.stop(helper);
  }

  #followHelper(input: Input): void {
    if (input.type === 'workerState') this.helperCause = input.cause;
    if (input.type === 'notice' && input.notice.type === 'hello' && !input.notice.records) {
      const message = `the sidecar's image ${this.#context.sidecar.image} is older than the operator`;
      this.helperCause = { reason: 'CannotRestore', message };
    }
    if (input.type !== 'workerEnded') return;
    this.helperCause = { reason: 'CannotRestore', message: `the helper pod ended: ${input.cause.message}` };
    this.#helperRetryAt = performance.now() + HELPER_RETRY_MS;
    queueMicrotask(() => this.stopHelper());
  }

  #drop(worker: string): void {
    this.stopUsing(worker);
    for (const [id, call] of this.#calls) {
      if (call.worker !== worker) continue;
      this.#calls.delete(id);
      call.reject(new FolderError(`the connection to pod ${worker} was lost`));
    }
  }
}
