import type { Assignment, Order } from '../../../trial-runner/protocol/orders.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { TrialTable } from '../trials/table.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { Placement } from './placement.ts';
import type { WorkerPool } from './pool.ts';
import type { Worker } from './worker.ts';

interface Parts {
  config: Config;
  pool: WorkerPool;
  trials: TrialTable;
  writes: TrialWrites;
  assign(trial: TrialView): Assignment;
}

/** Sends each connected worker what it has not been told on this connection. `storedCreated` is the stored `status.created`. */
export function syncWorkers(parts: Parts, storedCreated: number): void {
  const { config, pool, trials, writes } = parts;
  // A runner may forget an attempt only when a new leader would know that it is over. For a deleted trial, that is when
  // the stored `status.created` is past its number. If an earlier trial has not been created yet, `created` cannot get
  // there, and that trial may need this slot. Then it is enough that `created` is stored as far as it has come.
  const isEndStored = (trial: number, endRevision: number): boolean =>
    trials.has(trial) ? writes.isStoredUpTo(trial, endRevision) : storedCreated >= Math.min(trial + 1, writes.created);

  for (const worker of pool.workers) {
    const connected = worker.link === 'connected';
    if (connected) worker.syncSettings(config.current.settings);
    for (const placement of worker.placements) {
      if (placement.endRevision === undefined) {
        if (connected) syncAttempt(parts, worker, placement);
      } else if (isEndStored(placement.trial, placement.endRevision)) worker.acknowledge(placement);
    }
  }
}

function syncAttempt({ pool, trials, writes, assign }: Parts, worker: Worker, placement: Placement): void {
  const send = (order: Order): void => worker.send(order);
  const number = placement.trial;
  const trial = trials.get(number);
  if (!trial) placement.sendHalt(send, { mode: 'drop', reason: 'Deleted' });
  else if (pool.isCurrent(placement)) {
    // A trial that was moved here has its slot before its attempt is stored.
    if (!writes.isAttemptStored(number)) return;
    placement.sync(send, () => ({ ...assign(trial), template: worker.plan.revision }), trial.status.judged ?? 0);
  }
  // An attempt is dropped only once its successor is stored.
  else if (writes.isAttemptStored(number) || (writes.stored(number)?.attempt ?? -1) > placement.attempt)
    placement.sendHalt(send, { mode: 'drop', reason: 'Superseded' });
}
