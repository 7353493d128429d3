import { hasEnded, type Trial } from '../../operator/api/trial.ts';
import type { Command } from '../../operator/engine/contract.ts';
import type { Decision } from './history.ts';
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
    if (order.type === 'halt' && order.reason === 'Outperformed') addStop(world, order.trial);
  } else if (command.type === 'saveTrial' && command.status) {
    const { trial } = command;
    const { phase, judged, reason } = command.status;
    const { finishedAt } = world.history;
    if (hasEnded(phase) && !finishedAt.has(trial)) finishedAt.set(trial, world.timeline.now);
    if (reason === 'Outperformed') addStop(world, trial);
    // A trial that diverges passes its open decision point without a decision.
    else if (judged && reason !== 'Diverged') addDecision(world, 'continue', trial, judged);
  }
}

export function recordWrite({ history, timeline }: World, { spec, status }: Trial): void {
  history.created = Math.max(history.created, spec.number + 1);
  for (const { iteration } of status?.marks ?? []) {
    const key = `${spec.number}/${iteration}`;
    if (!history.marksStoredAt.has(key)) history.marksStoredAt.set(key, timeline.now);
  }
}
