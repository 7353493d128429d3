import type { Values } from '../../api/parameter.ts';
import { suggestFromGrid } from '../grid-search.ts';
import { top } from '../history/ranking.ts';
import { logExpectedImprovement } from '../numerics/normal.ts';
import type { Prediction } from '../numerics/posterior.ts';
import { suggestFromSampler } from '../sampled-search.ts';
import { explorationScale } from '../samplers/gp.ts';
import type { PointScore, SearchContext } from '../samplers/sampler.ts';
import { type Candidate, fits, minus, type Plan, type Situation } from './contract.ts';
import { CurveModel, type Subject } from './curve-model.ts';
import { logGainRate } from './gain-rate.ts';
import { paceModel } from './pace-model.ts';

/** So many trials start before the model is trusted to compare a new one with those that it has. */
const FIRST_TRIALS = 10;
/** Training a trial further also shows how curves end. So a new one has to promise this many times as much. */
const NEW_TRIAL_HANDICAP = 4;
/** Up to this share of the training goes into finishing leaders, so that there is a good model at any time. */
const FINISHING_SHARE = 0.4;
/** The budget is kept for finishing this many of the best. */
const FINALISTS = 2;
/** Once no new trial may start, one with a lower chance of becoming the best is not trained further. */
const LEAST_CHANCE = 0.02;
const MAX_PAUSED = 40;
/** Of the paused trials, only so many more than there are slots are rated in full. */
const SHORTLIST = 6;
/** Under a budget of iterations, this much of a restart is free, so that timing does not change a fast run's result. */
const FREE_RESTART_SECONDS = 2;

interface Option extends Candidate {
  subject: Subject;
  end: Prediction;
  pace: number;
}

function suggest(search: SearchContext, promise?: PointScore): Values | undefined {
  const { request } = search;
  return request.algorithm === 'grid'
    ? suggestFromGrid(request, search.history)
    : suggestFromSampler({ ...search, promise });
}

/**
 * One decision of `scheduler.auto`. Each slot goes to the trial, old or new, with the highest expected improvement for
 * its cost. The improvement is over the best *predicted* end, so a near copy of the leader gains little by finishing.
 */
class Planner {
  readonly #search: SearchContext;
  readonly #situation: Situation;
  readonly #model: CurveModel;
  /** The best predicted end first. */
  readonly #options: Option[];
  readonly #affordable: Option[];
  /** The best end of a trial that has finished or is training, and the best of any that could finish. */
  readonly #secured: number;
  readonly #best: number;

  constructor(search: SearchContext, situation: Situation) {
    const model = new CurveModel(search, situation);
    this.#search = search;
    this.#situation = situation;
    this.#model = model;
    this.#options = situation.candidates
      .flatMap((candidate) => {
        const curve = search.history.curveOf(candidate.trial);
        return curve ? { ...candidate, subject: curve, end: model.end(curve), pace: curve.pace || situation.pace } : [];
      })
      .sort((a, b) => a.end.mean - b.end.mean);
    this.#affordable = this.#options.filter(({ rest }) => fits(rest, situation.spare));
    this.#secured = Math.min(model.bestFinished, model.bestRunning);
    this.#best = Math.min(this.#secured, this.#affordable[0]?.end.mean ?? Infinity);
  }

  plan(): Plan {
    const { slots, newTrial, running, finished, memory } = this.#situation;
    const mayStart = this.#mayStart();
    const rated = this.#rateOptions(mayStart);
    // Finding the best new configuration is most of a plan's work. The last one's rate tells whether that is needed.
    const isNeeded = rated.filter(({ rate }) => rate >= (memory?.newRate ?? Infinity)).length < slots;
    const proposal = mayStart && isNeeded ? this.#propose() : undefined;

    let { spare } = this.#situation;
    const chosen = new Set<number>();
    for (const { trial, rest, rate } of rated) {
      if (chosen.size === slots || rate < (proposal?.rate ?? -Infinity) || !fits(rest, spare)) continue;
      chosen.add(trial);
      spare = minus(spare, rest);
    }
    const start = chosen.size < slots && newTrial && fits(newTrial, spare) ? proposal?.values : undefined;
    const isOver = !start && chosen.size === 0 && running.length === 0;
    // The estimate of the cost may be too high, and a run should not end with no model.
    const lastHope = isOver && finished === 0 ? this.#options[0] : undefined;
    if (lastHope) chosen.add(lastHope.trial);

    // A trial that lies outside the space cannot be predicted.
    const known = new Set(this.#options.map(({ trial }) => trial));
    const unknown = this.#situation.candidates.flatMap(({ trial }) => (known.has(trial) ? [] : [trial]));
    return {
      continue: [...chosen, ...unknown],
      start,
      stop: this.#stops(chosen, isOver && !lastHope),
      memory: { fit: this.#model.fit, newRate: proposal?.rate ?? memory?.newRate },
    };
  }

  #mayStart(): boolean {
    const { newTrial, spare } = this.#situation;
    const finalists = this.#affordable.filter(({ place }) => place !== 'leaving').slice(0, FINALISTS);
    return !!newTrial && fits(newTrial, finalists.map(({ rest }) => rest).reduce(minus, spare));
  }

  /** Those that may continue, the most worthwhile first. */
  #rateOptions(mayStart: boolean): (Option & { rate: number })[] {
    const { slots, length, spent, finished } = this.#situation;
    const [leader] = this.#affordable;
    const isDue = !mayStart || (finished + 1) * length <= FINISHING_SHARE * (spent + length);
    const mustFinish = (option: Option): boolean =>
      option === leader && option.end.mean < this.#secured && (isDue || option.place === 'leaving');
    return this.#byPromise(this.#affordable)
      .filter((option, rank) => rank < slots + SHORTLIST || option === leader || option.place !== 'paused')
      .filter(({ end }) => mayStart || this.#model.chanceOfBest(end) >= LEAST_CHANCE)
      .map((option) => ({ ...option, rate: mustFinish(option) ? Infinity : this.#rate(option) }))
      .sort((a, b) => b.rate - a.rate || 0);
  }

  /** A cheap stand-in for the order of their rates. */
  #byPromise(options: Option[]): Option[] {
    const best = Math.min(this.#best, this.#options[0]?.end.mean ?? Infinity);
    const promise = ({ end, iteration }: Option): number =>
      logExpectedImprovement(end.mean, end.deviation, best) -
      Math.log(Math.max(1, this.#situation.length - iteration)) / 2;
    return options.toSorted((a, b) => promise(b) - promise(a));
  }

  #rate({ subject, end, iteration, pace, place }: Omit<Option, 'trial' | 'rest'>, best = this.#best): number {
    const { rungs, length, countsSeconds, restartSeconds } = this.#situation;
    const restart = place === 'paused' ? restartSeconds : 0;
    const costUpTo = (last: number): number => {
      const iterations = Math.max(1, last - iteration);
      if (countsSeconds) return Math.max(1e-6, restart + iterations * pace);
      return (
        iterations + (restart > FREE_RESTART_SECONDS ? (restart - FREE_RESTART_SECONDS) / Math.max(1e-6, pace) : 0)
      );
    };
    const later = rungs.filter((rung) => rung > iteration);
    const stages = this.#model
      .revealedAt(subject, later)
      .map((revealed, i) => ({ revealed, cost: costUpTo(later[i] as number) }));
    return logGainRate(end, best, stages, costUpTo(length));
  }

  #propose(): { values: Values; rate: number } | undefined {
    const [search, model] = [this.#search, this.#model];
    const { countsSeconds, pace, spare, spent, restartSeconds, length } = this.#situation;
    const outcomes = search.history.firstObjectiveOutcomes();
    const scale = explorationScale(outcomes, top(outcomes.successes(), 150));
    const best = Math.min(this.#best, this.#options[0]?.end.mean ?? Infinity);
    const endAt = (point: Subject['point']): Prediction => {
      const { mean, deviation } = model.end({ trial: -1, point });
      return { mean, deviation: scale * deviation };
    };
    const logPace = countsSeconds ? paceModel(search, model.space) : () => 0;
    // Cheap trials are preferred less as the budget is used, since the best is often a slow one (Lee et al. 2020).
    const thrift = Number.isFinite(spare.seconds) ? spare.seconds / (spare.seconds + spent * pace) : 0.5;
    const promise: PointScore = (point) => {
      const { mean, deviation } = endAt(point);
      return logExpectedImprovement(mean, deviation, best) - (countsSeconds ? thrift * logPace(point) : 0);
    };
    const values = suggest(search, search.request.objectives.length === 1 ? promise : undefined);
    if (!values) return undefined;
    // Pausing the first trials costs only their restarts, but stopping them would be for good.
    const isCheap = restartSeconds - FREE_RESTART_SECONDS < (length * pace) / 2;
    const isEarly =
      search.history.size < FIRST_TRIALS && isCheap && this.#options.every(({ place }) => place !== 'leaving');
    if (isEarly) return { values, rate: Number.MAX_VALUE };
    const point = model.space.encode(values);
    const subject = { trial: -1, point };
    const option = {
      subject,
      end: endAt(point),
      iteration: 0,
      pace: pace * Math.exp(logPace(point)),
      place: 'paused' as const,
    };
    return { values, rate: this.#rate(option, best) - Math.log(NEW_TRIAL_HANDICAP) };
  }

  /** A pause keeps a slow starter's chance, and costs no more than a stop. So trials stop only where they have to. */
  #stops(chosen: Set<number>, isOver: boolean): Plan['stop'] {
    const others = this.#byPromise(this.#options.filter(({ trial }) => !chosen.has(trial)));
    return others
      .filter(({ place }, rank) => isOver || place === 'leaving' || rank >= MAX_PAUSED)
      .map((option) => {
        const hadChance = this.#model.chanceOfBest(option.end) >= LEAST_CHANCE;
        const why = !hadChance ? 'hopeless' : this.#affordable.includes(option) ? 'outranked' : 'tooCostly';
        return { trial: option.trial, forecast: this.#model.forecast(option.end), why };
      });
  }
}

export function plan(search: SearchContext, situation: Situation): Plan {
  if (search.history.firstObjectiveOutcomes().successCount > 0) return new Planner(search, situation).plan();
  const waiting = situation.candidates.map(({ trial }) => trial);
  const start = situation.newTrial && waiting.length < situation.slots ? suggest(search) : undefined;
  return { continue: waiting, start, stop: [] };
}
