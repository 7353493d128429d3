import { initialPoints } from '../../api/initial-points.ts';
import type { Values } from '../../api/parameter.ts';
import { schedulerKind } from '../../api/scheduler.ts';
import type { NewTrialRequest, Observation } from '../../search/contract.ts';
import { learns } from '../../search/index.ts';
import type { Config } from '../config.ts';
import type { Input } from '../contract.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Outbox } from '../outbox.ts';
import type { Preparation } from '../tasks/preparation.ts';
import type { Costs } from '../trials/costs.ts';
import { SpaceIndex } from '../trials/space-index.ts';
import type { TrialTable } from '../trials/table.ts';
import { newTrial } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import { HistoryChanges } from './search-history.ts';

interface Parts {
  config: Config;
  trials: TrialTable;
  writes: TrialWrites;
  lifeCycle: LifeCycle;
  preparation: Preparation;
  costs: Costs;
  outbox: Outbox;
}

/** Asks the search for parameters, and creates trials from its answers. */
export class NewTrials {
  /** Whether the search reads the results so far. */
  readonly learns: boolean;
  readonly #parts: Parts;
  readonly #history: HistoryChanges;
  /** Absent unless trials add to the space, and the algorithm can use that. */
  readonly #space?: SpaceIndex;
  /** The trial that each unanswered request is for, by the request's id. */
  readonly #requests = new Map<number, number>();
  /** Sent with the first request only. */
  #prior?: Observation[];
  /** The first number for which the search had no parameters left. */
  #exhaustedAt = Infinity;

  constructor(parts: Parts, prior: Observation[]) {
    this.#parts = parts;
    const { search, spec, traits } = parts.config;
    this.#history = new HistoryChanges(traits.plans ? (trial) => parts.costs.paceOf(trial) : undefined);
    // A grid has only the declared parameters, and a trial draws random values as well as the search would.
    if (spec.trainable.style && search.algorithm !== 'grid' && search.algorithm !== 'random') {
      this.#space = new SpaceIndex();
      parts.trials.addIndex(this.#space);
    }
    this.learns = learns(search.algorithm) || this.#space !== undefined || traits.plans;
    if (!this.learns) return;
    this.#prior = prior;
    parts.trials.addIndex(this.#history);
  }

  /** How many trials there will be in all. */
  get planned(): number {
    return Math.min(this.#parts.config.current.planned, this.#exhaustedAt);
  }

  get allCreated(): boolean {
    return this.#parts.writes.created >= this.planned;
  }

  get requested(): number {
    return this.#requests.size;
  }

  /** The number that a further trial would have. */
  get next(): number | undefined {
    const { trials, writes } = this.#parts;
    for (let number = writes.created; number < this.planned; number++) if (!trials.isTaken(number)) return number;
    return undefined;
  }

  onEdit(): void {
    this.#exhaustedAt = Infinity;
  }

  /** Asks for up to `count` further trials. A search that learns is asked for one at a time. */
  request(count: number): void {
    const { trials, writes, preparation, outbox } = this.#parts;
    const requested = new Set(this.#requests.values());
    const replayed = preparation.schedule?.[0]?.parameters;
    let left = this.learns ? Math.min(count, 1 - requested.size) : count;
    for (let number = writes.created; left > 0 && number < this.planned; number++) {
      if (trials.isTaken(number) || requested.has(number)) continue;
      left--;
      if (replayed) this.create(number, replayed);
      else this.#requests.set(outbox.suggest(this.requestFor(number)), number);
    }
  }

  onSuggested({ id, answer, error }: Extract<Input, { type: 'suggested' }>): void {
    const { trials, lifeCycle } = this.#parts;
    const number = this.#requests.get(id);
    this.#requests.delete(id);
    if (number === undefined || lifeCycle.stage.name !== 'active' || trials.isTaken(number)) return;
    if (error !== undefined) lifeCycle.fail({ reason: 'SearchFailed', message: error });
    else if (answer === undefined) this.#exhaustedAt = Math.min(this.#exhaustedAt, number);
    else this.create(number, answer as Values);
  }

  /** The request has to be sent, since it takes the changes of the history with it. */
  requestFor(number: number): NewTrialRequest {
    const { config } = this.#parts;
    const { parameters, objectives, budget, scheduler } = config.spec;
    const prior = this.#prior;
    this.#prior = undefined;
    return {
      kind: 'newTrial',
      ...config.search,
      number,
      parameters: this.#space?.parameters(parameters) ?? parameters,
      objectives,
      initial: initialPoints(config.spec),
      trials: budget.trials,
      iterations: budget.iterations,
      scheduler: schedulerKind(scheduler),
      changes: this.#history.take(),
      prior,
    };
  }

  create(number: number, suggested: Values): void {
    if (this.#parts.trials.isTaken(number) || number >= this.planned) return;
    const { identity, spec } = this.#parts.config;
    const experiment = identity.name;
    // The search leaves out a parameter that no trial has asked for yet.
    const parameters = spec.trainable.style ? { ...suggested, ...initialPoints(spec)[number] } : suggested;
    this.#parts.trials.add(newTrial({ experiment, number, parameters, attempt: 0 }, experiment));
  }
}
