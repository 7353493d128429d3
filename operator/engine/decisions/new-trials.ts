import { LIMITS } from '../../api/limits.ts';
import type { Parameter, Values } from '../../api/parameter.ts';
import { schedulerKind } from '../../api/scheduler.ts';
import type { NewTrialRequest, Observation } from '../../search/contract.ts';
import { learns } from '../../search/index.ts';
import { finiteGrid } from '../../search/space/grid.ts';
import type { Config } from '../config.ts';
import type { Input } from '../contract.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Outbox } from '../outbox.ts';
import type { Preparation } from '../tasks/preparation.ts';
import type { ChosenPoint, ChosenPoints } from '../trials/chosen-points.ts';
import type { Confirmation } from '../trials/confirmation.ts';
import type { Costs } from '../trials/costs.ts';
import { GridCoverage } from '../trials/grid-coverage.ts';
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
  chosenPoints: ChosenPoints;
  confirmation: Confirmation;
  outbox: Outbox;
}

/** Asks the search for parameters, and creates trials from its answers. */
export class NewTrials {
  readonly #parts: Parts;
  readonly #history: HistoryChanges;
  readonly #coverage = new GridCoverage();
  /** Absent unless trials add to the space, and the algorithm can use that. */
  readonly #space?: SpaceIndex;
  readonly #alwaysLearns: boolean;
  /** What each unanswered request is for, by the request's id. */
  readonly #requests = new Map<number, { number: number; chosen?: ChosenPoint }>();
  #followsHistory = false;
  /** The parameters whose grid `#coverage` counts. */
  #covered?: Parameter[];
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
    parts.trials.addIndex(this.#coverage);
    this.#alwaysLearns = learns(search.algorithm) || this.#space !== undefined || traits.plans;
    if (!this.#alwaysLearns) return;
    this.#prior = prior;
    this.#followHistory();
  }

  /** Whether the search reads the trials so far. */
  get learns(): boolean {
    return this.#alwaysLearns || this.#isRenumbered;
  }

  /** How many trials there will be in all, with the repeats that exist. */
  get planned(): number {
    const { config, confirmation } = this.#parts;
    const { algorithm, planned } = config.current;
    const searched = algorithm === 'grid' && this.#isRenumbered ? this.#editedGridLength() : planned;
    return Math.min(searched + confirmation.created, this.#exhaustedAt, LIMITS.trials);
  }

  get allCreated(): boolean {
    return this.#parts.writes.created >= this.planned;
  }

  get requested(): number {
    return this.#requests.size;
  }

  /** The number that a further trial would have. */
  get next(): number | undefined {
    const [{ trials, writes }, { planned }] = [this.#parts, this];
    for (let number = writes.created; number < planned; number++) if (!trials.isTaken(number)) return number;
    return undefined;
  }

  /** Whether the user has added a point, which comes before any that the search would pick. */
  get hasChosenPoint(): boolean {
    return this.#isRenumbered && this.#parts.chosenPoints.waiting.length > 0;
  }

  /** An answer to an earlier request may lie outside the new space. */
  onEdit(): void {
    this.#exhaustedAt = Infinity;
    if (this.#isRenumbered) this.#requests.clear();
  }

  /** Asks for up to `count` further trials. A search that learns is asked for one at a time. */
  request(count: number): void {
    const { trials, writes, preparation, chosenPoints, outbox } = this.#parts;
    const requested = new Set(this.#requests.values().map(({ number }) => number));
    const replayed = preparation.schedule?.[0]?.parameters;
    let left = this.learns ? Math.min(count, 1 - requested.size) : count;
    for (let number = writes.created; left > 0 && number < this.planned; number++) {
      if (trials.isTaken(number) || requested.has(number)) continue;
      left--;
      const chosen = this.#isRenumbered ? chosenPoints.waiting[0] : undefined;
      if (replayed) this.create(number, replayed);
      else this.#requests.set(outbox.suggest(this.requestFor(number, chosen)), { number, chosen });
    }
  }

  /** It gets its trial at once, with or without a free slot, so that the user sees it queued. */
  requestChosenPoint(): void {
    if (this.hasChosenPoint) this.request(1);
  }

  onSuggested({ id, answer, error }: Extract<Input, { type: 'suggested' }>): void {
    const { trials, lifeCycle } = this.#parts;
    const { number, chosen } = this.#requests.get(id) ?? {};
    this.#requests.delete(id);
    if (number === undefined || lifeCycle.stage.name !== 'active' || trials.isTaken(number)) return;
    if (error !== undefined) lifeCycle.fail({ reason: 'SearchFailed', message: error });
    else if (answer === undefined) this.#exhaustedAt = Math.min(this.#exhaustedAt, number);
    else this.create(number, answer as Values, chosen);
  }

  /** The request has to be sent, since it takes the changes of the history with it. */
  requestFor(number: number, chosen?: ChosenPoint): NewTrialRequest {
    const { config, chosenPoints, confirmation } = this.#parts;
    const { parameters, objectives, budget, scheduler } = config.spec;
    const prior = this.#prior;
    this.#prior = undefined;
    if (this.learns) this.#followHistory();
    const skipped = (): number => chosenPoints.points.length - chosenPoints.waiting.length + confirmation.created;
    return {
      kind: 'newTrial',
      algorithm: config.current.algorithm,
      seed: config.search.seed,
      number,
      parameters: this.#space?.parameters(parameters) ?? parameters,
      objectives,
      ...(this.#isRenumbered
        ? { initial: [], edited: { given: chosen?.values, skipped: skipped() } }
        : { initial: chosenPoints.points }),
      trials: budget.trials,
      iterations: budget.iterations,
      scheduler: schedulerKind(scheduler),
      changes: this.#history.take(),
      prior,
    };
  }

  create(number: number, suggested: Values, added?: ChosenPoint): void {
    const { config, trials, chosenPoints } = this.#parts;
    if (trials.isTaken(number) || number >= this.planned) return;
    const chosen = this.#isRenumbered ? added : chosenPoints.forTrial(number);
    const experiment = config.identity.name;
    // The search leaves out a parameter that no trial has asked for yet.
    const parameters = config.spec.trainable.style ? { ...suggested, ...chosen?.values } : suggested;
    const entry = chosen?.initial === undefined ? {} : { initial: chosen.initial };
    trials.add(newTrial({ experiment, number, parameters, attempt: 0, ...entry }, experiment));
  }

  /** After an edit of the space or a repeat, a trial's number no longer says what it runs. */
  get #isRenumbered(): boolean {
    return this.#parts.chosenPoints.isEdited || this.#parts.confirmation.created > 0;
  }

  #followHistory(): void {
    if (this.#followsHistory) return;
    this.#followsHistory = true;
    for (const trial of this.#parts.trials.each()) this.#history.update(undefined, trial);
    this.#parts.trials.addIndex(this.#history);
  }

  /** The search's trials so far, and what is still to run. A waiting point that lies on the grid counts twice for now. */
  #editedGridLength(): number {
    const { config, trials, chosenPoints, confirmation } = this.#parts;
    const { parameters, budget } = config.spec;
    if (this.#covered !== parameters) this.#coverage.setGrid(finiteGrid(parameters), trials);
    this.#covered = parameters;
    const toRun = this.#coverage.unusedCells + chosenPoints.waiting.length;
    return Math.min(budget.trials ?? Infinity, trials.length - confirmation.created + toRun);
  }
}
