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
  // A new leader has to know that an attempt is over before its runner forgets it. It knows a deleted trial from
  // `status.created`, but that stops at a gap in the numbers, which may only close once this slot is free.
  const isEndStored = (trial: number, endedAt: number): boolean =>
    trials.has(trial) ? writes.isStoredUpTo(trial, endedAt) : storedCreated >= Math.min(trial + 1, writes.created);

  for (const worker of pool.workers) {
    const connected = worker.link === 'connected';
    if (connected) worker.syncSettings(config.current.settings);
    for (const placement of worker.placements) {
      if (placement.endedAt === undefined) {
        if (connected) syncAttempt(parts, worker, placement);
      } else if (isEndStored(placement.trial, placement.endedAt)) worker.acknowledge(placement);
    }
  }
}

function syncAttempt({ pool, trials, writes, assign }: Parts, worker: Worker, placement: Placement): void {
  const send = (order: Order): void => worker.send(order);
  const number = placement.trial;
  const trial = trials.get(number);
  if (!trial) placement.sendHalt(send, { mode: 'drop', reason: 'Deleted' });
  else if (pool.isCurrent(placement)) placement.sync(send, () => assign(trial), trial.status.judged ?? 0);
  // An attempt is dropped only once its successor is stored.
  else if (writes.isAttemptStored(number) || (writes.stored(number)?.attempt ?? -1) > placement.attempt)
    placement.sendHalt(send, { mode: 'drop', reason: 'Superseded' });
}
