import { LEADERBOARD_ROWS, LEADERBOARD_TEXT_LENGTH } from '../../api/experiment.ts';
import { bestFirst, type Scored } from '../../api/objective.ts';
import type { Values } from '../../api/parameter.ts';
import { displayText } from '../../api/typed-float.ts';

/** Far more than are shown, so that the shortlist rarely has to be rebuilt when leaders drop out. */
const SHORTLIST = 64;

interface Entry extends Scored {
  /** Absent for a trial that came back onto the shortlist, until `fillIn`. */
  parameters?: Values;
}

function parametersText(parameters: Values): string {
  const words = Object.entries(parameters).map(([name, value]) => {
    const short = typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
    return `${name}=${typeof short === 'string' ? short : displayText(short)}`;
  });
  return words.join(', ').slice(0, LEADERBOARD_TEXT_LENGTH).toWellFormed();
}

/** The ten best trials. It keeps the score of every trial, and the parameters of only a shortlist of the best. */
export class Leaderboard {
  /** By trial number. NaN, or a hole, for a trial with no score. */
  readonly #scores: number[] = [];
  /** Exactly the trials that are better than the cut-off. */
  #shortlist = new Map<number, Entry>();
  #cutOff?: Scored;

  /** Best first. A trial whose parameters are missing is left out until they are filled in. */
  get rows(): (Scored & { parameters: string })[] {
    return this.#best().flatMap(({ parameters, ...scored }) =>
      parameters ? [{ ...scored, parameters: parametersText(parameters) }] : [],
    );
  }

  /** The numbers of those of the ten best whose parameters are missing. */
  get missing(): number[] {
    return this.#best().flatMap(({ trial, parameters }) => (parameters ? [] : [trial]));
  }

  set(trial: number, score: number, parameters: Values): void {
    const entry = { trial, score, parameters };
    this.#scores[trial] = score;
    if (this.#cutOff && bestFirst(entry, this.#cutOff) >= 0) this.#shortlist.delete(trial);
    else this.#shortlist.set(trial, entry);
    if (this.#shortlist.size > 2 * SHORTLIST) this.#shorten([...this.#shortlist.values()]);
  }

  remove(trial: number): void {
    this.#scores[trial] = Number.NaN;
    this.#shortlist.delete(trial);
  }

  fillIn(trial: number, parameters: Values): void {
    const entry = this.#shortlist.get(trial);
    if (entry) entry.parameters ??= parameters;
  }

  #best(): Entry[] {
    if (this.#cutOff && this.#shortlist.size < LEADERBOARD_ROWS) {
      const entryOf = (score: number, trial: number): Entry => this.#shortlist.get(trial) ?? { trial, score };
      this.#shorten(this.#scores.map(entryOf).filter(({ score }) => !Number.isNaN(score)));
    }
    return [...this.#shortlist.values()].sort(bestFirst).slice(0, LEADERBOARD_ROWS);
  }

  #shorten(entries: Entry[]): void {
    entries.sort(bestFirst);
    this.#cutOff = entries[SHORTLIST];
    this.#shortlist = new Map(entries.slice(0, SHORTLIST).map((entry) => [entry.trial, entry]));
  }
}
