import { hasEnded, type Trial } from '../../operator/api/trial.ts';
import type { Command } from '../../operator/engine/contract.ts';
import { hasClass } from '../../reasons/table.ts';
import type { Decision } from './history.ts';
import { reachesGoal } from './invariants/results.ts';
import type { World } from './world.ts';

// Adds to the history what the engine's commands and writes show.

function addDecision({ history, timeline }: World, kind: Decision['kind'], trial: number, iteration: number): void {
  const key = kind === 'stop' ? `${trial}/stop` : `${trial}/${iteration}`;
  if (history.decisions.has(key)) return;
  history.decisions.set(key, { kind, trial, iteration, time: timeline.now, created: history.created });
}

function addStop(world: World, trial: number): void {
  addDecision(world, 'stop', trial, world.trials.get(trial)?.status?.judged ?? 0);
}

export function recordCommand(world: World, command: Command): void {
  if (command.type === 'send') {
    const { order } = command;
    if (order.type === 'proceed') addDecision(world, 'continue', order.trial, order.iteration);
    if (order.type === 'halt' && order.mode === 'stop') world.history.orderedToStop.add(order.trial);
    if (order.type === 'halt' && order.reason === 'Outperformed') addStop(world, order.trial);
  } else if (command.type === 'event') {
    // It may get its donor before any write shows that it needs one.
    world.history.lostATrial ||= command.cause.message.includes('has no retry left');
  } else if (command.type === 'saveTrial' && command.status) {
    const { trial } = command;
    const { phase, judged, reason, completionTime = '' } = command.status;
    const { finishedAt } = world.history;
    // This write may have waited for an earlier one, so the engine has known of the end for longer.
    if (hasEnded(phase) && !finishedAt.has(trial)) finishedAt.set(trial, Date.parse(completionTime));
    const isLost = phase !== 'Pending' && (hasClass(reason, 'crash') || reason === 'LoadError');
    world.history.lostATrial ||= isLost || reason === 'Retried';
    if (reason === 'Outperformed') addStop(world, trial);
    // A trial that diverges passes its open decision point without a decision.
    else if (judged && !hasClass(reason, 'diverged')) addDecision(world, 'continue', trial, judged);
  }
}

export function recordWrite(world: World, { spec, status }: Trial): void {
  const { history, timeline } = world;
  const { number } = spec;
  history.created = Math.max(history.created, number + 1);
  if (!status) return;
  if (reachesGoal(world, status.value) && !history.orderedToStop.has(number) && !history.finishers.has(number))
    history.finishers.set(number, { exploits: status.exploitCount ?? 0 });
  if (history.finishers.has(number)) world.onGoal?.();
  const { marks = [], judged = 0 } = status;
  for (const [index, { iteration }] of marks.entries()) {
    // A trial that has jumped over several points is compared at each only when it has passed the one before.
    const before = marks[index - 1];
    if (before?.at && before.iteration > judged) break;
    const key = `${number}/${iteration}`;
    if (!history.marksStoredAt.has(key)) history.marksStoredAt.set(key, timeline.now);
  }
}
