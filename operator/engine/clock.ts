import type { Command } from './contract.ts';

/** A smaller difference between the two clocks is drift. */
const SMALLEST_JUMP_MS = 2000;

export interface TimeSources {
  wall(): number;
  monotonic(): number;
}

const SYSTEM: TimeSources = { wall: () => Date.now(), monotonic: () => performance.now() };

/**
 * The time that a driver gives one engine. It starts at the system's time, and does not follow when that is set, or
 * when the machine sleeps. So such a jump uses no budget and moves no deadline. Stored times are still the system's.
 */
export class SteadyClock {
  readonly #sources: TimeSources;
  readonly #origin: number;
  /** From each steady time on, how far the system's time is ahead. */
  readonly #jumps: { at: number; ahead: number }[] = [];

  constructor(sources = SYSTEM) {
    this.#sources = sources;
    this.#origin = sources.wall() - sources.monotonic();
  }

  now(): number {
    const now = Math.round(this.#origin + this.#sources.monotonic());
    const ahead = this.#sources.wall() - now;
    if (Math.abs(ahead - (this.#jumps.at(-1)?.ahead ?? 0)) >= SMALLEST_JUMP_MS) this.#jumps.push({ at: now, ahead });
    return now;
  }

  /** The command with each time that it stores as the system's clock showed it then. */
  withSystemTimes(command: Command): Command {
    if (this.#jumps.length === 0) return command;
    if (command.type === 'saveTrial' && command.status)
      return { ...command, status: this.#convert(command.status, 'startTime', 'completionTime') };
    if (command.type !== 'saveStatus') return command;
    const status = this.#convert(command.status, 'startTime', 'completionTime', 'elapsedAt');
    const conditions = status.conditions.map((condition) => this.#convert(condition, 'lastTransitionTime'));
    return { ...command, status: { ...status, conditions } };
  }

  #convert<Field extends string, T extends Partial<Record<Field, string>>>(object: T, ...fields: Field[]): T {
    const converted = fields.flatMap((field) => {
      const time = Date.parse(object[field] ?? '');
      const jump = this.#jumps.findLast(({ at }) => at <= time);
      return jump ? [[field, new Date(time + jump.ahead).toISOString()]] : [];
    });
    return { ...object, ...Object.fromEntries(converted) };
  }
}
