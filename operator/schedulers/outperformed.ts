import { type Scored, signOf } from '../api/objective.ts';
import type { Objective } from '../api/spec.ts';
import type { Decision } from './contract.ts';
import type { Rung } from './rungs.ts';

// A stopped trial says why: its rank and the cut-off.

/** Six digits each, or all of them where six would hide the difference. */
export function formatPair(a: number, b: number): [string, string] {
  const [shortA, shortB] = [Number(a.toPrecision(6)), Number(b.toPrecision(6))];
  return shortA === shortB && a !== b ? [`${a}`, `${b}`] : [`${shortA}`, `${shortB}`];
}

export function outperformed(message: string): Decision {
  return { kind: 'stop', reason: 'Outperformed', message };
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
