import { setMaxListeners } from 'node:events';
import type { Settings } from '../../../trial-runner/protocol/orders.ts';
import type { Experiment } from '../../api/experiment.ts';
import { childName } from '../../api/names.ts';
import type { Spec } from '../../api/spec.ts';
import type { Cause, Input } from '../../engine/contract.ts';
import { pause, persist } from '../kube/backoff.ts';
import { pathOf } from '../kube/paths.ts';
import type { Pod } from '../kube/pod.ts';
import { asOwner, type Owner } from '../ownership.ts';
import { rootOf } from '../pods/worker-pod.ts';
import { because } from '../reasons.ts';
import { type Services, siteFor } from '../services.ts';
import { Fleet } from '../workers/fleet.ts';
import { listPods } from '../workers/pod-requests.ts';
import type { Site } from '../workers/site.ts';
import { setFinalizer } from './finalizer.ts';

/** Longer than a pod is given by default to save and leave. Past it, the files stay and the Experiment goes. */
const DEADLINE_MS = 5 * 60_000;
const TRIES = 3;

function purgeSettings(owner: Owner): Settings {
  return {
    experiment: owner,
    root: rootOf(owner),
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

/** No pod will ever start, so waiting for the deadline would only hold up a deletion. */
function isHopeless({ reason, message }: Cause): boolean {
  return reason === 'ClaimMissing' || /being terminated|namespaces "[^"]*" not found/.test(message);
}

/** Carries out `onDelete: Delete`: ends the pods, has a helper delete the folder, and takes the finalizer off. */
export class Purge {
  readonly #life = new AbortController();
  readonly #services: Services;
  readonly #site: Site;
  readonly #fleet: Fleet;
  readonly #helper: string;
  #listen?: (input: Input) => void;
  #obstacle = 'its pods had not ended';

  constructor(services: Services, { metadata }: Experiment) {
    setMaxListeners(0, this.#life.signal);
    this.#services = services;
    this.#site = siteFor(services, asOwner(metadata), {
      signal: this.#life.signal,
      tell: (input) => this.#listen?.(input),
      fail: (error) => this.#life.abort(error),
    });
    this.#fleet = new Fleet(this.#site);
    this.#helper = childName(metadata.name, 'purge');
  }

  observePod(pod: Pod, deleted: boolean): void {
    this.#fleet.observe(pod, deleted);
  }

  close(): void {
    this.#life.abort();
  }

  /** `spec` is absent when nothing was ever written. */
  async run(spec: Spec | undefined): Promise<void> {
    const { api, owner, signal, log } = this.#site;
    if (spec) {
      const overdue = pause(DEADLINE_MS, signal).then(() => `after ${DEADLINE_MS / 60_000} minutes, ${this.#obstacle}`);
      const problem = await Promise.race([this.#purge(spec), overdue]);
      signal.throwIfAborted();
      const folder = `${rootOf(owner)} on claim ${spec.storage?.claimName}`;
      if (problem)
        this.#services.events.record(owner, 'Warning', because('PurgeAbandoned', `${folder} is left: ${problem}`));
      else this.#services.events.record(owner, 'Normal', because('Purged', `${folder} is deleted`));
    }
    const complain = (error: unknown): void => log.warn({ err: error }, 'the finalizer was not removed');
    await persist(signal, () => setFinalizer(api, owner, false), complain);
  }

  /** Undefined on success, else what went wrong. */
  async #purge(spec: Spec): Promise<string | undefined> {
    this.#fleet.adopt(await listPods(this.#site));
    let problem: string | undefined;
    for (let tries = 0; tries < TRIES; tries++) {
      await this.#clear();
      const answer = await this.#ask(spec);
      problem = answer.problem;
      if (answer.final) break;
    }
    this.#fleet.stopAll();
    return problem;
  }

  /** Waits until no pod can write any more, and the garbage collector would leave a new one alone. */
  async #clear(): Promise<void> {
    const { api, owner, signal } = this.#site;
    this.#fleet.stopAll();
    for (;;) {
      signal.throwIfAborted();
      this.#fleet.distrust();
      const fresh = await api.find<Experiment>(pathOf('experiments', owner.namespace, owner.name));
      if (this.#fleet.size === 0 && !fresh?.metadata.finalizers?.includes('foregroundDeletion')) return;
      await pause(1000, signal);
    }
  }

  #ask(spec: Spec): Promise<{ problem?: string; final: boolean }> {
    const settings = purgeSettings(this.#site.owner);
    this.#obstacle = 'the helper pod had not finished';
    return new Promise((resolve) => {
      this.#listen = (input) => {
        if (input.type === 'notice' && input.notice.type === 'hello') {
          this.#fleet.send(this.#helper, { type: 'settings', settings });
          this.#fleet.send(this.#helper, { type: 'task', id: 'purge', task: { kind: 'purge' } });
        }
        if (input.type === 'notice' && input.notice.type === 'taskDone')
          resolve({ problem: input.notice.error, final: true });
        if (input.type === 'workerEnded') resolve({ problem: input.cause.message, final: false });
        if (input.type === 'workerState' && input.cause) {
          this.#obstacle = input.cause.message;
          if (isHopeless(input.cause)) resolve({ problem: input.cause.message, final: true });
        }
      };
      const plan = { role: 'helper' as const, slots: 1, single: false, revision: '', attempts: [] };
      this.#fleet.start({ spec, name: this.#helper, plan, boot: { settings, assignments: [] } });
    });
  }
}
