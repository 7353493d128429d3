import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Metadata } from '../../api/metadata.ts';
import { GROUP } from '../../api/names.ts';
import { hasCode, messageOf } from '../kube/api-error.ts';
import { wait } from '../kube/backoff.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';

const EPOCH_ANNOTATION = `${GROUP}/epoch`;

/** A leader gives up after `renewMs` without a renewal, well before another may take over after `leaseMs`. */
export const TIMING = { leaseMs: 15_000, renewMs: 10_000, retryMs: 2000 };

/** One period of leadership. */
export interface Term {
  /** Higher than that of every earlier term. */
  epoch: number;
  signal: AbortSignal;
  /** Whether this replica still leads. It checks the clock, since a process that was frozen may act before its timers have run. */
  isCurrent(): boolean;
}

interface Lease {
  metadata: Metadata;
  spec?: { holderIdentity?: string; leaseTransitions?: number; [field: string]: unknown };
}

export interface ElectionOptions {
  api: KubeClient;
  log: Logger;
  namespace: string;
  name: string;
  identity: string;
  timing?: typeof TIMING;
}

const microTime = (): string => new Date().toISOString().replace('Z', '000Z');

export class Election {
  /** The Lease has been read at least once, so this replica could lead. */
  ready = false;
  readonly #options: ElectionOptions;
  readonly #timing: typeof TIMING;
  readonly #api: KubeClient;
  readonly #path: string;
  /** Clocks differ, so a Lease expires by how long this replica has seen it unchanged. */
  #seen = { version: '', at: 0 };

  constructor(options: ElectionOptions) {
    this.#options = options;
    this.#timing = options.timing ?? TIMING;
    this.#api = options.api.within({ exempt: true, silenceMs: this.#timing.renewMs / 2 });
    this.#path = pathOf('leases', options.namespace, options.name);
  }

  /** Calls `lead` at the start of each term. Once `stop` is aborted it ends the term, and releases the Lease. */
  async run(lead: (term: Term) => void, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      const asked = performance.now();
      const lease = await this.#acquire().catch((error) => this.#logFailure(error, 'acquire'));
      if (lease) await this.#keepRenewing(lease, asked, lead, stop);
      else await wait(this.#timing.retryMs / 2, stop);
    }
  }

  async #acquire(): Promise<Lease | undefined> {
    const { namespace, name, identity } = this.#options;
    const old = await this.#api.find<Lease>(this.#path);
    this.ready = true;
    // A Lease that was deleted under its holder must expire like any other.
    const version = old?.metadata.resourceVersion ?? '';
    if (version !== this.#seen.version) this.#seen = { version, at: performance.now() };
    const holder = old?.spec?.holderIdentity;
    const taken = old ? Boolean(holder) && holder !== identity : this.#seen.at > 0;
    if (taken && performance.now() - this.#seen.at < this.#timing.leaseMs) return undefined;

    // The clock keeps epochs increasing even when the Lease has been deleted, as by a reinstall.
    const epoch = Math.max(epochOf(old) + 1, Math.floor(Date.now() / 1000));
    const next = {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: {
        name,
        ...old?.metadata,
        annotations: { ...old?.metadata.annotations, [EPOCH_ANNOTATION]: `${epoch}` },
      },
      spec: {
        holderIdentity: identity,
        leaseDurationSeconds: Math.ceil(this.#timing.leaseMs / 1000),
        leaseTransitions: old ? (old.spec?.leaseTransitions ?? 0) + 1 : 0,
        acquireTime: microTime(),
        renewTime: microTime(),
      },
    };
    return old ? this.#api.replace(this.#path, next) : this.#api.create(pathOf('leases', namespace), next);
  }

  async #keepRenewing(acquired: Lease, since: number, lead: (term: Term) => void, stop: AbortSignal): Promise<void> {
    const epoch = epochOf(acquired);
    const life = new AbortController();
    const { signal } = life;
    setMaxListeners(0, signal);
    let deadline = since + this.#timing.renewMs;
    const isCurrent = (): boolean => {
      if (performance.now() > deadline) life.abort();
      return !signal.aborted;
    };
    const end = (): void => life.abort();
    const timer = setInterval(isCurrent, 250);
    stop.addEventListener('abort', end);
    this.#options.log.info({ epoch }, 'leading');
    if (stop.aborted) end();
    else lead({ epoch, signal, isCurrent });

    while (isCurrent()) {
      await wait(this.#timing.retryMs, signal);
      const asked = performance.now();
      try {
        if (isCurrent() && (await this.#updateLease(epoch, { renewTime: microTime() })))
          deadline = asked + this.#timing.renewMs;
        else end();
      } catch (error) {
        this.#logFailure(error, 'renew');
      }
    }
    clearInterval(timer);
    stop.removeEventListener('abort', end);
    this.#options.log.info({ epoch }, 'no longer leading');
    if (stop.aborted)
      await this.#updateLease(epoch, { holderIdentity: '' }).catch((error) => this.#logFailure(error, 'release'));
  }

  /** False when the Lease is no longer this term's. */
  async #updateLease(epoch: number, change: Lease['spec']): Promise<boolean> {
    const lease = await this.#api.find<Lease>(this.#path);
    if (lease?.spec?.holderIdentity !== this.#options.identity || epochOf(lease) !== epoch) return false;
    await this.#api.replace(this.#path, { ...lease, spec: { ...lease.spec, ...change } });
    return true;
  }

  #logFailure(error: unknown, verb: string): undefined {
    this.#options.log[hasCode(error, 409) ? 'debug' : 'warn'](
      { problem: messageOf(error) },
      `cannot ${verb} the Lease`,
    );
  }
}

function epochOf(lease: Lease | undefined): number {
  return Number(lease?.metadata.annotations?.[EPOCH_ANNOTATION]) || 0;
}
