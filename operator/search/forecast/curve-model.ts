import { signOf } from '../../api/objective.ts';
import type { Curve } from '../history/history.ts';
import { subsample } from '../history/ranking.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import { normalCdf } from '../numerics/normal.ts';
import { type Covariance, type Measurement, Posterior, type Prediction } from '../numerics/posterior.ts';
import { type Warp, warpOf } from '../numerics/warp.ts';
import { inputOf, unorderedInputs } from '../samplers/model-input.ts';
import type { SearchContext } from '../samplers/sampler.ts';
import { Space } from '../space/space.ts';
import type { Forecast, KeptFit, Situation } from './contract.ts';

/** These limit the time of a decision. */
const MAX_RANKED = 80;
const MAX_VALUES = 140;
const MAX_FITTED = 100;
const MAX_RUNNING = 32;
/** The kernel is fitted again when this many times as much has been trained. */
const REFIT_AT = 1.2;
/** Nine values in ten lie within this many standard deviations. */
const NINETY_PERCENT = 1.645;

/** A trial, or with the number -1 a configuration that has not been tried. */
export type Subject = Pick<Curve, 'trial' | 'point'>;

interface Value {
  curve: Curve;
  iteration: number;
  loss: number;
}

/** The latest value of each curve, and then the earlier values of the longest, which show how curves continue. */
function chooseValues(curves: Value[][], limit: number): Value[] {
  const longest = curves.toSorted((a, b) => b.length - a.length);
  const latest = curves.flatMap((values) => values.slice(-1));
  return [...latest, ...longest.flatMap((values) => values.slice(0, -1))].slice(0, Math.max(limit, latest.length));
}

/**
 * One Gaussian process over the parameters, the logarithm of the iteration, and the trial's number. The last lets a
 * trial stay above or below its neighbours, as a lucky seed does. How much early values say about the end is fitted.
 * Its predictions are warped losses.
 */
export class CurveModel {
  readonly space: Space;
  readonly fit: KeptFit;
  /** The lowest end of a trial that has finished, and the lowest predicted for one that is training. Or Infinity. */
  readonly bestFinished: number;
  readonly bestRunning: number;
  readonly #warp: Warp;
  /** A value times this is a loss. */
  readonly #sign: number;
  readonly #unordered: Uint8Array;
  readonly #length: number;
  readonly #posterior: Posterior;

  /** The history must have a value. */
  constructor({ request, history }: SearchContext, situation: Situation) {
    const { candidates, running, length, spent, memory, rungs } = situation;
    const fit = memory?.fit;
    this.space = new Space(request.parameters);
    this.#unordered = unorderedInputs(this.space, 'ordered', 'unordered');
    this.#length = length;
    const sign = -signOf(request.objectives[0]);
    this.#sign = sign;
    const ranked = subsample(history.firstObjectiveOutcomes().successes(), MAX_RANKED).map(({ trial }) => trial);
    const training = running.slice(-MAX_RUNNING);
    const chosen = new Set([
      ...ranked,
      ...candidates.map(({ trial }) => trial),
      ...training,
      situation.bestFinished ?? -1,
    ]);
    const curves = [...chosen].flatMap((trial) => (trial < 0 ? [] : (history.curveOf(trial) ?? [])));
    const values = curves.map((curve) => {
      const earlier = curve.rungs.filter(({ iteration }) => curve.final === undefined || iteration < length);
      const all = curve.final === undefined ? earlier : [...earlier, { iteration: length, value: curve.final }];
      return all.map(({ iteration, value }) => ({ curve, iteration, loss: sign * value }));
    });
    const modelled = chooseValues(values, MAX_VALUES);
    this.#warp = warpOf(modelled.map(({ loss }) => loss));
    this.bestFinished = Math.min(
      ...curves.map(({ final }) => (final === undefined ? Infinity : this.#warp.to(sign * final))),
    );

    const isFresh = fit && fit.kernel.unordered.length === this.#unordered.length && spent < REFIT_AT * fit.spent;
    this.fit = isFresh ? fit : { ...this.#fitKernel(values), spent };
    const { kernel, noise } = this.fit;
    const kernelCovariance: Covariance = (a, b) => covariance(kernel, a, b);
    const measured = modelled.map(
      ({ curve, iteration, loss }): Measurement => ({
        x: this.#input(curve, iteration),
        y: this.#warp.to(loss),
        noise,
      }),
    );
    const known = new Posterior(kernelCovariance, measured);
    // A running trial is assumed to reach its next decision point as predicted, so that no other goes to the same place.
    const underWay = curves.filter(({ trial }) => training.includes(trial));
    const assumed = underWay.map((curve) => {
      const x = this.#input(curve, rungs.find((rung) => rung > (curve.rungs.at(-1)?.iteration ?? 0)) ?? length);
      return { x, y: known.predict(x).mean, noise };
    });
    this.#posterior = assumed.length > 0 ? new Posterior(kernelCovariance, [...measured, ...assumed]) : known;
    this.bestRunning = Math.min(...underWay.map((curve) => (curve.rungs.length > 0 ? this.end(curve).mean : Infinity)));
  }

  /** That a trial with this end beats every finished one, where noise may help it. */
  chanceOfBest(end: Prediction): number {
    return this.bestFinished === Infinity ? 1 : normalCdf((this.bestFinished - end.mean) / this.#withNoise(end));
  }

  forecast(end: Prediction): Forecast {
    const valueAt = (warped: number): number => this.#sign * this.#warp.from(warped);
    const reach = NINETY_PERCENT * this.#withNoise(end);
    const ends = [valueAt(end.mean - reach), valueAt(end.mean + reach)];
    const best = this.bestFinished < Infinity && { value: valueAt(this.bestFinished), chance: this.chanceOfBest(end) };
    return { value: valueAt(end.mean), range: [Math.min(...ends), Math.max(...ends)], ...(best && { best }) };
  }

  end(subject: Subject): Prediction {
    return this.#posterior.predict(this.#input(subject, this.#length));
  }

  /** For each iteration: the variance of the end that seeing the value there would remove. */
  revealedAt(subject: Subject, iterations: number[]): number[] {
    const inputs = iterations.map((iteration) => this.#input(subject, iteration));
    return this.#posterior
      .predictBeside(this.#input(subject, this.#length), inputs)
      .map((there) => there.covariance ** 2 / (there.deviation ** 2 + this.fit.noise));
  }

  #withNoise({ deviation }: Prediction): number {
    return Math.sqrt(deviation ** 2 + this.fit.noise);
  }

  #input({ trial, point }: Subject, iteration: number): Float64Array {
    const time = iteration >= this.#length ? 1 : Math.log(Math.max(1, iteration)) / Math.log(this.#length);
    return inputOf(point, this.#unordered, time, trial);
  }

  /** On the longest curves, and an even sample of the others. */
  #fitKernel(curves: Value[][]): Omit<KeptFit, 'spent'> {
    const longest = curves.toSorted((a, b) => b.length - a.length).flat();
    const [first, others] = [longest.slice(0, MAX_FITTED / 2), longest.slice(MAX_FITTED / 2)];
    const share = Math.min(1, MAX_FITTED / 2 / others.length);
    const sample = [...first, ...others.filter((_, i) => Math.floor((i + 1) * share) > Math.floor(i * share))];
    return fitKernel(
      sample.map(({ curve, iteration }) => this.#input(curve, iteration)),
      this.#unordered,
      Float64Array.from(sample, ({ loss }) => this.#warp.to(loss)),
    );
  }
}
