import type { Schedule } from '../../../trial-runner/protocol/notices.ts';
import type { Config } from '../config.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Outbox } from '../outbox.ts';
import type { TaskRequest, TaskSlot } from './task-slot.ts';

interface Parts {
  config: Config;
  taskSlot: TaskSlot;
  lifeCycle: LifeCycle;
  outbox: Outbox;
}

/** What has to happen before the first trial: the `prepare` command, and reading the schedule to replay. */
export class Preparation {
  readonly #parts: Parts;
  #prepared: boolean;
  #schedule?: Schedule;

  constructor(parts: Parts, prepared = false) {
    this.#parts = parts;
    this.#prepared = prepared;
  }

  /** Whether the `prepare` command has succeeded. */
  get prepared(): boolean {
    return this.#prepared;
  }

  get schedule(): Schedule | undefined {
    return this.#schedule;
  }

  get needsSchedule(): boolean {
    return this.#parts.config.traits.replays !== undefined && !this.#schedule;
  }

  /** Starts the next task that is still needed. */
  advance(now: number): void {
    const { config, taskSlot, lifeCycle } = this.#parts;
    const { prepare } = config.spec;
    const checkpoint = config.replayed?.checkpoint;
    if (prepare && !this.#prepared) taskSlot.start(this.#prepareTask(prepare.command), now);
    else if (this.needsSchedule && checkpoint) taskSlot.start(this.#scheduleTask(checkpoint), now);
    else if (this.needsSchedule) {
      const { experiment, trial } = config.traits.replays ?? {};
      const message = `scheduler.replay: ${experiment} has no ${trial ? `trial ${trial}` : 'best trial'} with a checkpoint.`;
      lifeCycle.fail({ reason: 'ReplayFailed', message });
    }
  }

  #prepareTask(command: string[]): TaskRequest {
    const { lifeCycle, outbox } = this.#parts;
    const onDone: TaskRequest['onDone'] = ({ error }) => {
      this.#prepared = error === undefined;
      if (error !== undefined) lifeCycle.fail({ reason: 'PrepareFailed', message: error });
      else outbox.event('Normal', { reason: 'Prepared', message: 'The prepare command has filled the shared folder.' });
    };
    return { id: 'prepare', role: 'task', task: { kind: 'prepare', command }, onDone };
  }

  #scheduleTask(checkpoint: string): TaskRequest {
    const onDone: TaskRequest['onDone'] = ({ error = 'The checkpoint has no schedule.', schedule }) => {
      if (schedule?.length) this.#schedule = schedule;
      else this.#parts.lifeCycle.fail({ reason: 'ReplayFailed', message: error });
    };
    return { id: 'schedule', role: 'helper', task: { kind: 'schedule', checkpoint }, onDone };
  }
}
