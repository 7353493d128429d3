import { ASKED_BOUNDS, type Asked, distributionSchema } from '../protocol/asked.ts';
import type { HostReply } from '../protocol/host.ts';
import type { Outcome } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import type { Notifier } from './notifier.ts';
import { clip, OutcomeError, outcomeOf } from './outcomes.ts';

type Reply<Type> = Extract<HostReply, { type: Type }>;

const invalid = (message: string): OutcomeError => new OutcomeError(outcomeOf('InvalidResult', message));
const sizeOf = (value: unknown): number => JSON.stringify(value).length;

/** Owns what an Optuna objective has told its `trial` during one attempt, apart from its results. */
export class OptunaTrial {
  readonly #assignment: Assignment;
  readonly #notifier: Pick<Notifier, 'warn'>;
  #asked: Asked = { space: [], values: {}, attributes: {} };
  #characters = 0;
  #revision = 0;
  #pruned: Outcome | undefined;

  constructor(assignment: Assignment, notifier: Pick<Notifier, 'warn'>) {
    this.#assignment = assignment;
    this.#notifier = notifier;
  }

  get asked(): Asked {
    return this.#asked;
  }

  /** Rises with each change of `asked`. */
  get revision(): number {
    return this.#revision;
  }

  /** Set once the objective has raised TrialPruned. */
  get pruned(): Outcome | undefined {
    return this.#pruned;
  }

  onSuggested({ distribution, value }: Reply<'suggested'>): void {
    const parsed = distributionSchema.safeParse(distribution);
    const name = clip(JSON.stringify(distribution.name) ?? '', 200);
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      throw invalid(`The parameter ${name} cannot be tuned: ${issue?.path.join('.')}: ${issue?.message}.`);
    }
    const { space, values } = this.#asked;
    if (space.length === ASKED_BOUNDS.parameters)
      throw invalid(
        `With ${name}, the objective asks for more than the limit of ${ASKED_BOUNDS.parameters} parameters.`,
      );
    this.#characters += sizeOf([parsed.data, value]);
    if (this.#characters > ASKED_BOUNDS.characters)
      throw invalid(`With ${name}, the names and choices of the parameters take more than the limit of 64 KiB.`);
    this.#change({ space: [...space, parsed.data], values: { ...values, [parsed.data.name]: value } });
  }

  onAttribute({ name, value }: Reply<'attribute'>): void {
    const { attributes: most, attributeCharacters, name: longestName } = ASKED_BOUNDS;
    const { [name]: _replaced, ...others } = this.#asked.attributes;
    const fits =
      name.length > 0 &&
      name.length <= longestName &&
      sizeOf(value) <= attributeCharacters &&
      Object.keys(others).length < most;
    this.#change({ attributes: fits ? { ...others, [name]: value } : others });
    if (fits) return;
    const message =
      `The user attribute "${clip(name, 200)}" of ${this.#assignment.name} is not stored. A trial may have ${most}, each with a name of ` +
      `1 to ${longestName} characters and ${attributeCharacters} characters of JSON. Write large values to files.`;
    this.#notifier.warn({ trial: this.#assignment.trial, reason: 'AttributeDropped', message });
  }

  onPruned(message: string): void {
    this.#pruned = { kind: 'Stopped', reason: 'Pruned', message: clip(message || 'The objective raised TrialPruned.') };
  }

  /** Warns where the trial's value may not be what the spec's author expects. */
  onCompleted({ reason }: Outcome): void {
    const { trial, name, chosen = [] } = this.#assignment;
    if (reason === 'IterationsReached' || reason === 'TrialDuration') {
      const limit = reason === 'TrialDuration' ? 'budget.trialDuration' : 'budget.iterations';
      const message = `${limit} ended ${name} before its objective returned, so its value is its last trial.report().`;
      this.#notifier.warn({ trial, reason: 'ObjectiveCutShort', message });
    }
    const unused = chosen.filter((parameter) => !Object.hasOwn(this.#asked.values, parameter));
    if (reason !== 'Returned' || unused.length === 0) return;
    const message = `The spec gives ${name} a value for ${unused.join(', ')}, which its objective never asked for. It asked for: ${Object.keys(this.#asked.values).join(', ')}.`;
    this.#notifier.warn({ trial, reason: 'UnusedParameter', message: clip(message) });
  }

  #change(change: Partial<Asked>): void {
    this.#asked = { ...this.#asked, ...change };
    this.#revision++;
  }
}
