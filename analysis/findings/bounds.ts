import type { Parameter } from '../../operator/api/parameter.ts';
import { chanceAbove } from '../../operator/search/numerics/significance.ts';
import { median } from '../../operator/search/numerics/statistics.ts';
import { warpOf } from '../../operator/search/numerics/warp.ts';
import { type Axis, axisOf } from '../../operator/search/space/axis.ts';
import { valueIn } from '../../operator/search/space/resolve.ts';
import { valueText } from '../text.ts';
import { type Finding, type Result, SIGNIFICANCE } from './contract.ts';
import { Effects, groupTerm, rankTargets, type Term } from './effects.ts';

type Range = NonNullable<Parameter['float']>;
type Side = 'min' | 'max';

/** A continuous value counts as on a bound within this share of its range. */
const NEAR = 0.1;
/** And as next to those within this share more. */
const NEXT = 0.25;
/** The trend is significant already, so this only guards against naming the wrong parameter. */
const OWN_EFFECT = 0.005;

/** By the width of the range, or tenfold on a log scale. A positive bound stays so, and a share stays below 1. */
function widened({ min, max, scale }: Range, step: number | undefined, side: Side): number {
  if (side === 'max') {
    const wanted = scale === 'log' ? max * 10 : max + (max - min);
    return Number(
      (max < 1 && min >= 0 && scale !== 'log' ? Math.min(1 - (1 - max) / 10, wanted) : wanted).toPrecision(12),
    );
  }
  const wanted = scale === 'log' || (min > 0 && min <= max - min) ? min / 10 : min - (max - min);
  // Steps count from `min`, so it moves by whole ones, and the earlier values stay on them.
  const moved = step ? min - step * Math.max(1, Math.floor((min - wanted) / step + 1e-9)) : wanted;
  return Number(moved.toPrecision(12));
}

function sideOf(parameter: Parameter, value: number): Side | undefined {
  const axis = axisOf(parameter);
  const position = axis?.positionOf(value) ?? Number.NaN;
  if (position < NEAR || value === axis?.valueAt(0)) return 'min';
  return position > 1 - NEAR || (position <= 1 && value === axis?.valueAt(1)) ? 'max' : undefined;
}

/** As a share of the range. NaN for a trial that lies outside it, or does not have the parameter. */
function distanceOf({ parameters }: Result, parameter: Parameter, side: Side): number {
  const position = (axisOf(parameter) as Axis).positionOf(valueIn(parameters, parameter.name) ?? null);
  return side === 'min' ? position : 1 - position;
}

/** Whether trials get better towards the bound, to its very end, and not because of their other parameters. */
function improvesTowards(side: Side, parameter: Parameter, parameters: Parameter[], results: Result[]): boolean {
  const active = results.filter((result) => !Number.isNaN(distanceOf(result, parameter, side)));
  const distances = active.map((result) => distanceOf(result, parameter, side));
  const others = parameters.filter((other) => other !== parameter);
  /** That the lead of the term's first level over its second is chance. */
  function chanceOfLead(term: Term, besides: Parameter[], targets: number[]): number {
    const effects = term.levels > 1 ? Effects.fit(besides, active, targets, term) : undefined;
    const lead = effects?.gap(term, 0, 1);
    return effects && lead ? chanceAbove(lead.gap / lead.error, effects.freedom) : 1;
  }
  const slope = { parameter, levels: 2, shares: distances.map((distance) => [1 - distance, distance]) };
  const ranks = rankTargets(active);
  if (!(chanceOfLead(slope, [], ranks) < SIGNIFICANCE)) return false;
  // A search that has piled its trials on the bound leaves their ranks to noise. The values still show the cause.
  const losses = active.map(({ score = 0 }) => -score);
  const { to } = warpOf(losses);
  const values = losses.map((loss) => -to(loss));
  if (![ranks, values].some((targets) => chanceOfLead(slope, others, targets) < OWN_EFFECT)) return false;
  const nearest = Math.max(
    NEAR,
    distances.reduce((a, b) => Math.min(a, b)),
  );
  const zones = distances.map((distance) => (distance <= nearest ? 0 : distance < nearest + NEXT ? 1 : 2));
  return !zones.includes(1) || chanceOfLead(groupTerm(parameter, zones), others, values) <= 0.5;
}

/** Whether the search has looked between the best value and the bound, and found only worse trials there. */
function isWorseBeyond(side: Side, parameter: Parameter, results: Result[], best: Result): boolean {
  const near = results.filter((result) => distanceOf(result, parameter, side) <= NEAR);
  const beyond = near.filter(
    (result) => distanceOf(result, parameter, side) < distanceOf(best, parameter, side) - NEAR / 10,
  );
  if (near.length < 4 || beyond.length === 0) return false;
  const usual = median(near.map(({ score = 0 }) => score));
  return beyond.every(({ score = 0 }) => score < usual);
}

function findingFor(
  parameter: Parameter,
  parameters: Parameter[],
  results: Result[],
  best: Result,
): Finding | undefined {
  const { name, float, int } = parameter;
  const [range, value] = [float ?? int, valueIn(best.parameters, name)];
  const side = range && typeof value === 'number' ? sideOf(parameter, value) : undefined;
  if (!range || !side || isWorseBeyond(side, parameter, results, best)) return undefined;
  if (!improvesTowards(side, parameter, parameters, results)) return undefined;
  const bound = widened(range, range.step ?? (int && 1), side);
  if (range.scale === 'log' && bound <= 0) return undefined;
  const text =
    `The best ${name}, ${valueText(value)}, lies at the ${side === 'min' ? 'lower' : 'upper'} bound of its range, and ` +
    `trials get better towards it. If the trainable allows it, widen the range: set ${side} to ${bound}.`;
  const edit = { parameter: name, min: range.min, max: range.max, [side]: bound };
  return { key: `bound ${side} ${range[side]} ${name}`, text, parameter: name, edit };
}

export function boundFindings(parameters: Parameter[], results: Result[], best: Result): Finding[] {
  return parameters.flatMap((parameter) => findingFor(parameter, parameters, results, best) ?? []);
}
