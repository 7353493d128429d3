import type { Order } from '../../trial-runner/protocol/orders.ts';
import { ownerOf } from './holds.ts';
import { assignmentOf } from './settings.ts';
import { type Halt, type Hold, isAttemptStored, type State, type Worker } from './state.ts';

const REMEMBERED_ACKS = 64;

/** Tells each connected worker whatever it has not been told on this connection. */
export function sendOrders(state: State): void {
  for (const worker of state.workers.values()) {
    const send = (order: Order): void => {
      if (worker.link === 'connected') state.commands.push({ type: 'send', worker: worker.name, order });
    };
    if (worker.link === 'connected' && worker.settings !== state.settings) {
      worker.settings = state.settings;
      send({ type: 'settings', settings: state.settings });
    }
    for (const [key, hold] of worker.holds) {
      if (hold.endedAt === undefined) {
        if (worker.link === 'connected') steer(state, hold, send);
      } else if (isStored(state, hold)) {
        worker.holds.delete(key);
        worker.acked = [...worker.acked.slice(1 - REMEMBERED_ACKS), key];
        send({ type: 'ack', trial: hold.trial, attempt: hold.attempt });
      }
    }
    sendChore(state, worker, send);
  }
}

function sendChore({ chore }: State, worker: Worker, send: (order: Order) => void): void {
  if (chore?.worker !== worker || chore.sent || worker.link !== 'connected') return;
  chore.sent = true;
  send({ type: 'task', id: chore.id, task: chore.task });
}

/** Whether a new leader would know that this attempt is over. */
function isStored(state: State, hold: Hold): boolean {
  const record = state.trials[hold.trial];
  if (!record) return (state.status.stored?.created ?? 0) > hold.trial || hold.endedAt === undefined;
  if (hold.endedAt !== undefined) return (record.stored?.version ?? -1) >= hold.endedAt;
  return isAttemptStored(record) || (record.stored?.attempt ?? -1) > hold.attempt;
}

function steer(state: State, hold: Hold, send: (order: Order) => void): void {
  const { trial, attempt, sent } = hold;
  const record = ownerOf(state, hold);
  const drop: Halt = { mode: 'drop', reason: state.trials[trial] ? 'Superseded' : 'Deleted' };
  const halt = record ? hold.halt : isStored(state, hold) ? drop : undefined;
  if (record && !sent.assign) {
    sent.assign = true;
    send({ type: 'assign', assignment: assignmentOf(state, record) });
  }
  if (halt) {
    if (sent.halt !== halt.mode) send({ type: 'halt', trial, attempt, ...halt });
    sent.halt = halt.mode;
  } else if (record && (record.status.judged ?? 0) > sent.judged) {
    sent.judged = record.status.judged ?? 0;
    send({ type: 'proceed', trial, attempt, iteration: sent.judged });
  }
}
