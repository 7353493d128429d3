import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Cause } from '../../../reasons/table.ts';
import { because } from '../../../reasons/table.ts';
import type { Settings } from '../../../trial-runner/protocol/orders.ts';
import type { Experiment } from '../../api/experiment.ts';
import { childName } from '../../api/names.ts';
import type { Spec } from '../../api/spec.ts';
import type { Input } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { retryUntilDone, wait } from '../kube/backoff.ts';
import { pathOf } from '../kube/paths.ts';
import type { Pod } from '../kube/pod.ts';
import { asOwner, type Owner } from '../ownership.ts';
import { folderOf } from '../record/folder.ts';
import { contextFor, type Services } from '../services.ts';
import { listPods } from '../workers/pod-requests.ts';
import { PodSet } from '../workers/pod-set.ts';
import { setFinalizer } from './finalizer.ts';

/** Longer than a pod's default grace period. After it, the Experiment is deleted and its files stay. */
const DEADLINE_SECONDS = 5 * 60;
const TRIES = 3;

function purgeSettings(owner: Owner, root: string): Settings {
  return {
    experiment: owner,
    root,
    durable: true,
    trainable: { reconfigure: 'BeforeLoad' },
    floats: [],
    objectives: [],
    stop: [],
    checkpoints: { periodSeconds: 0, atPeak: false, atEnd: false },
    reuse: 'Never',
    slots: 1,
  };
}

/** No pod will ever start, so waiting for the deadline would only delay the deletion. */
function canNeverStart({ reason, message }: Cause): boolean {
  return reason === 'ClaimMissing' || /being terminated|namespaces "[^"]*" not found/.test(message);
}

/** Carries out `onDelete: Delete`: stops the pods, has a helper pod delete the folder, and removes the finalizer. */
export class Purge {
  readonly #life = new AbortController();
  readonly #services: Services;
  readonly #context: ExperimentContext;
  readonly #podSet: PodSet;
  readonly #root: string;
  #onInput?: (input: Input) => void;
  #waitingFor = 'its pods had not ended';
  #queued = false;

  constructor(services: Services, experiment: Experiment) {
    this.#root = folderOf(experiment);
    setMaxListeners(0, this.#life.signal);
    this.#services = services;
    this.#context = contextFor(services, asOwner(experiment.metadata), {
      signal: this.#life.signal,
      notify: (input) => this.#onInput?.(input),
      fail: (error) => this.#life.abort(error),
    });
    this.#podSet = new PodSet(this.#context);
  }

  observePod(pod: Pod, deleted: boolean): void {
    this.#podSet.observe(pod, deleted);
  }

  close(): void {
    this.#life.abort();
  }

  /** `spec` is absent when nothing was ever written. */
  async run(spec: Spec | undefined): Promise<void> {
    const { api, owner, signal, log } = this.#context;
    if (spec) {
      const problem = await Promise.race([this.#purge(spec), this.#overdue()]);
      signal.throwIfAborted();
      const folder = `${this.#root} on claim ${spec.storage?.claimName}`;
      if (problem)
        this.#services.events.record(
          owner,
          'Warning',
          because('PurgeAbandoned', `${folder} was not deleted: ${problem}`),
        );
      else this.#services.events.record(owner, 'Normal', because('Purged', `${folder} is deleted`));
    }
    const logFailure = (error: unknown): void => log.warn({ err: error }, 'cannot remove the finalizer');
    await retryUntilDone(signal, () => setFinalizer(api, owner, false), logFailure);
  }

  /** The time in a queue does not count. */
  #overdue(): Promise<string> {
    const { signal } = this.#context;
    let seconds = 0;
    return new Promise((resolve) => {
      const timer = setInterval(() => {
        if (!this.#queued) seconds++;
        if (seconds < DEADLINE_SECONDS && !signal.aborted) return;
        clearInterval(timer);
        resolve(`after ${DEADLINE_SECONDS / 60} minutes, ${this.#waitingFor}`);
      }, 1000);
    });
  }

  /** Undefined on success, else what went wrong. */
  async #purge(spec: Spec): Promise<string | undefined> {
    this.#podSet.adopt(await listPods(this.#context));
    let problem: string | undefined;
    for (let tries = 0; tries < TRIES; tries++) {
      await this.#stopPods();
      const answer = await this.#runHelper(spec);
      this.#queued = false;
      problem = answer.problem;
      if (answer.final) break;
    }
    this.#podSet.stopAll();
    return problem;
  }

  /** Waits until no pod can write any more, and the garbage collector would not delete a new pod. */
  async #stopPods(): Promise<void> {
    const { api, owner, signal } = this.#context;
    this.#podSet.stopAll();
    for (;;) {
      signal.throwIfAborted();
      this.#podSet.resync();
      const fresh = await api.find<Experiment>(pathOf('experiments', owner.namespace, owner.name));
      if (this.#podSet.size === 0 && !fresh?.metadata.finalizers?.includes('foregroundDeletion')) return;
      await wait(1000, signal);
    }
  }

  #runHelper(spec: Spec): Promise<{ problem?: string; final: boolean }> {
    const { owner } = this.#context;
    const settings = purgeSettings(owner, this.#root);
    // An earlier try's pod keeps its name for as long as its node is lost.
    const name = childName(owner.name, `purge-${randomBytes(2).toString('hex')}`);
    this.#waitingFor = 'the helper pod had not finished';
    return new Promise((resolve) => {
      this.#onInput = (input) => {
        if (input.type === 'notice' && input.notice.type === 'hello') {
          this.#podSet.send(name, { type: 'settings', settings });
          this.#podSet.send(name, { type: 'task', id: 'purge', task: { kind: 'purge' } });
        }
        if (input.type === 'notice' && input.notice.type === 'taskDone' && input.notice.id === 'purge')
          resolve({ problem: input.notice.error, final: true });
        if (input.type === 'workerEnded') resolve({ problem: input.cause.message, final: false });
        if (input.type === 'workerState') this.#queued = input.cause?.reason === 'Queued';
        if (input.type === 'workerState' && input.cause) {
          if (this.#queued) this.#services.events.record(owner, 'Warning', input.cause);
          this.#waitingFor = input.cause.message;
          if (canNeverStart(input.cause)) resolve({ problem: input.cause.message, final: true });
        }
      };
      const plan = { role: 'helper' as const, slots: 1, single: false, revision: '', attempts: [] };
      this.#podSet.start({ spec, name, plan, boot: { settings, assignments: [] } });
    });
  }
}
