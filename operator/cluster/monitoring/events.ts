import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { Cause } from '../../../reasons/table.ts';
import { API_VERSION } from '../../api/names.ts';
import { messageOf } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import { TokenBucket } from '../kube/token-bucket.ts';
import { keyOf, type Owner } from '../ownership.ts';

const MAX_MESSAGE = 1024;
const REPEAT_MS = 10 * 60_000;
const REMEMBERED = 32;

interface History {
  /** One for each reason, so that a flood of exploits does not suppress the Event that the experiment finished. */
  buckets: Map<string, TokenBucket>;
  sentAt: Map<string, number>;
}

/** Kubernetes Events on Experiments. They are best effort: repeats, floods and failed requests are dropped. */
export class EventRecorder {
  readonly #api: KubeClient;
  readonly #log: Logger;
  readonly #instance: string;
  readonly #histories = new Map<string, History>();

  constructor(api: KubeClient, log: Logger, instance: string) {
    this.#api = api;
    this.#log = log;
    this.#instance = instance;
  }

  record(owner: Owner, type: 'Normal' | 'Warning', cause: Cause): void {
    const { reason } = cause;
    const message = cause.message.slice(0, MAX_MESSAGE);
    if (!this.#takeAllowance(owner, reason, message)) return;
    this.#log[type === 'Normal' ? 'info' : 'warn']({ experiment: keyOf(owner), reason }, message);
    const now = new Date().toISOString();
    const event = {
      metadata: { name: `${owner.name}.${Date.now().toString(16)}${randomBytes(3).toString('hex')}` },
      involvedObject: { apiVersion: API_VERSION, kind: 'Experiment', ...owner },
      type,
      reason,
      message,
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component: 'tunelet' },
      reportingComponent: 'tunelet',
      reportingInstance: this.#instance,
    };
    this.#api
      .create(pathOf('events', owner.namespace), event)
      .catch((error) => this.#log.debug({ problem: messageOf(error) }, 'an Event was dropped'));
  }

  forget(owner: Owner): void {
    this.#histories.delete(owner.uid);
  }

  #takeAllowance(owner: Owner, reason: string, message: string): boolean {
    const history = this.#histories.get(owner.uid) ?? { buckets: new Map(), sentAt: new Map() };
    this.#histories.set(owner.uid, history);
    const { buckets, sentAt } = history;
    const text = `${reason}: ${message}`;
    if (performance.now() - (sentAt.get(text) ?? -Infinity) < REPEAT_MS) return false;
    // A sidecar can send any reason, so beyond a fixed number of reasons the rest share one rate limit.
    const name = buckets.has(reason) || buckets.size < REMEMBERED ? reason : '';
    const bucket = buckets.get(name) ?? new TokenBucket(1 / 30, 20);
    buckets.set(name, bucket);
    if (bucket.delay() > 0) return false;
    bucket.spend();
    sentAt.delete(text);
    sentAt.set(text, performance.now());
    if (sentAt.size > REMEMBERED) sentAt.delete(sentAt.keys().next().value);
    return true;
  }
}
