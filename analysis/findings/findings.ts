import type { Experiment } from '../../operator/api/experiment.ts';
import { scoredParameters, signOf } from '../../operator/api/objective.ts';
import type { Parameter } from '../../operator/api/parameter.ts';
import { traitsOf } from '../../operator/api/scheduler.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { range } from '../../operator/search/numerics/select.ts';
import { chanceAbove } from '../../operator/search/numerics/significance.ts';
import { median } from '../../operator/search/numerics/statistics.ts';
import { boundFindings } from './bounds.ts';
import { type Finding, type Result, SIGNIFICANCE } from './contract.ts';
import { crashFindings } from './crashes.ts';
import { Effects, rankTargets, type Term } from './effects.ts';

/** The fit reads an even sample of so many trials. */
const MOST_FITTED = 2000;
/** A parameter does not matter if it surely moves a trial by less than this share of the ranking. */
const SMALL_EFFECT = 0.2;
/** It may act together with another one, which the fit does not see. So most of the ranking must be explained. */
const LEAST_EXPLAINED = 0.75;
/** An improvement counts from this share of the way from a usual first trial to the best. */
const NOTABLE = 0.01;
const STALL = { trials: 15, share: 0.4 };

function resultOf(trial: Trial, sign: number): Result[] {
  const { phase, reason, value } = trial.status ?? {};
  if (trial.spec.confirms !== undefined) return [];
  const parameters = scoredParameters(trial);
  if (phase === 'Failed') return [{ parameters, reason }];
  const isJudged = phase === 'Succeeded' || reason === 'Outperformed';
  if (!isJudged || (value === undefined && phase !== 'Succeeded')) return [];
  return [{ parameters, score: sign * (value ?? 0) }];
}

/** Two one-sided tests for each pair of levels (Schuirmann 1987). No evidence of an effect is not enough. */
function hasNoEffect(effects: Effects, term: Term): boolean {
  return range(1, term.levels).every((level) =>
    range(0, level).every((other) => {
      const { gap, error } = effects.gap(term, level, other);
      const isSeen = Math.abs(gap) > SMALL_EFFECT / 4 && chanceAbove(Math.abs(gap) / error, effects.freedom) < 0.01;
      return !isSeen && chanceAbove((SMALL_EFFECT - Math.abs(gap)) / error, effects.freedom) < 0.05;
    }),
  );
}

function idleFindings(effects: Effects, others: Finding[]): Finding[] {
  if (effects.explained < LEAST_EXPLAINED) return [];
  // A straight line would miss a parameter that is best in its middle.
  const isIdle = (term: Term): boolean => (term.levels > 2 || !term.parameter.float) && hasNoEffect(effects, term);
  const named = new Set(others.map(({ parameter }) => parameter));
  return effects.terms
    .filter((term) => !named.has(term.parameter.name) && isIdle(term))
    .map(({ parameter: { name } }) => ({
      key: `idle ${name}`,
      parameter: name,
      text: `${name} does not matter much: over the values tried, its effect is small beside that of the other parameters.`,
    }));
}

/** In pure noise the best trial is often an early one too. So this is said only where the results depend on the parameters. */
function stallFindings({ status }: Experiment, scores: number[]): Finding[] {
  const best = scores.reduce((a, b) => Math.max(a, b));
  const enough = best - NOTABLE * (best - median(scores.slice(0, 10)));
  const since = scores.length - 1 - scores.findIndex((score) => score >= enough);
  const budget = Math.max(status?.planned ?? 0, scores.length);
  if (since < STALL.trials || since < STALL.share * scores.length) return [];
  const text =
    `Nothing has improved by more than ${100 * NOTABLE}% of the search's gain in the last ${since} trials, ` +
    `${Math.round((100 * since) / budget)}% of the ${status?.planned ? 'budget' : 'trials so far'}. More trials in this space may not pay.`;
  return [{ key: 'stall', text }];
}

/** What the trials show, in words. `trials` come by rising number. */
export function findingsOf(experiment: Experiment, trials: Iterable<Trial>): Finding[] {
  const { objectives = [], parameters: declared = [], scheduler } = experiment.spec;
  // A member's value belongs to all the parameters that its weights were trained with.
  if (traitsOf(scheduler).population) return [];
  const results: Result[] = [];
  const asked = new Map<string, Parameter>();
  for (const trial of trials) {
    results.push(...resultOf(trial, signOf(objectives[0])));
    for (const parameter of trial.status?.space ?? []) asked.set(parameter.name, parameter);
  }
  for (const parameter of declared) asked.set(parameter.name, parameter);
  const parameters = [...asked.values()].filter(({ derived }) => !derived);
  const crashes = crashFindings(parameters, results);
  const scored = results.filter(({ score }) => score !== undefined);
  const stride = Math.ceil(scored.length / MOST_FITTED);
  const sample = scored.filter((_, i) => i % stride === 0);
  // With several objectives, what is idle or on a bound for the first may be needed for another.
  if (objectives.length !== 1 || scored.length === 0) return crashes;
  const best = scored.reduce((a, b) => ((b.score as number) > (a.score as number) ? b : a));
  const scores = scored.map(({ score }) => score as number);
  const bounds = boundFindings(parameters, sample, best);
  const effects = Effects.fit(parameters, sample, rankTargets(sample));
  const isSignal = !!effects && effects.chanceOfFit < SIGNIFICANCE;
  const stall = isSignal || bounds.length > 0 ? stallFindings(experiment, scores) : [];
  return [...bounds, ...crashes, ...(isSignal ? idleFindings(effects, [...bounds, ...crashes]) : []), ...stall];
}
