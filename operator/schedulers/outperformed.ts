import { type Scored, signOf } from '../api/objective.ts';
import type { Objective } from '../api/spec.ts';
import type { Mark } from '../api/trial.ts';
import type { Plan } from '../search/forecast/contract.ts';
import type { Decision } from './contract.ts';
import type { Rung } from './rungs.ts';

// A stopped trial says why: its rank and the cut-off, or what was predicted for it.

/** Six digits each, or all of them where six would hide the difference. */
export function formatPair(a: number, b: number): [string, string] {
  const [shortA, shortB] = [Number(a.toPrecision(6)), Number(b.toPrecision(6))];
  return shortA === shortB && a !== b ? [`${a}`, `${b}`] : [`${shortA}`, `${shortB}`];
}

export function outperformed(message: string): Decision {
  return { kind: 'stop', reason: 'Outperformed', message };
}

const chanceText = (chance: number): string =>
  chance < 0.001 ? 'under 0.1%' : `${Number((100 * chance).toPrecision(2))}%`;

export function outperformedByForecast(
  objective: Objective | undefined,
  { iteration, value = Number.NaN }: Mark,
  { forecast, why }: Plan['stop'][number],
): Decision {
  const short = (number: number): number => Number(number.toPrecision(4));
  const [low, high] = forecast.range.map(short);
  const { best } = forecast;
  return outperformed(
    [
      `At iteration ${iteration}, its ${objective?.metric} was ${short(value)}.`,
      `It was predicted to end at ${short(forecast.value)} (90% range: ${low} to ${high}).`,
      ...(best
        ? [`Its chance of beating the best finished trial's ${short(best.value)} was ${chanceText(best.chance)}.`]
        : []),
      ...(why === 'tooCostly' ? ['The rest of the budget could not finish it.'] : []),
      ...(why === 'outranked' ? ['Other trials promised more for their cost.'] : []),
    ].join(' '),
  );
}

/** For a trial outside the best `places` of its rung. */
export function outperformedAtRung(
  objective: Objective | undefined,
  { iteration, rung, places }: { iteration: number; rung: Rung; places: number },
  own: Scored,
): Decision {
  const sign = signOf(objective);
  const cutoff = rung.at(places - 1);
  const [value, limit] = formatPair(sign * own.score, sign * (cutoff ?? own).score);
  const rank = `At iteration ${iteration}, its ${objective?.metric} of ${value} ranked ${rung.rankOf(own) + 1} of ${rung.size}.`;
  if (places === 0) return outperformed(`${rank} Too few trials reached that rung for any to be promoted.`);
  const best = places === 1 ? 'best trial continues' : `best ${places} continue`;
  const tie = cutoff?.score === own.score ? ' A tie goes to the earlier trial.' : '';
  return outperformed(`${rank} The ${best}, and the cut-off was ${limit}.${tie}`);
}
