import { isDeepStrictEqual } from 'node:util';
import type { Exploit } from '../../operator/api/trial.ts';
import type { ResultLine } from '../local/harness.ts';
import type { Finished } from './experiment.ts';
import type { Hit } from './target.ts';

/** What the trainable saves and exports. */
export interface State {
  link: number;
  score: number;
}

/** Everything that a run leaves behind. The lists are by trial number. */
export interface ChaosResult extends Finished {
  results: ResultLine[][];
  exploits: Exploit[][];
  /** The state in the checkpoint that each Trial's status names. */
  saved: (State | undefined)[];
  /** The states in the folders that `status.best` names. */
  winner: { checkpoint?: State; model?: State };
  hits: Hit[];
  /** The injections that may crash a trial, also those that found it ending anyway. */
  kills: number;
  undisturbed: Finished;
}

const byAttempt = (lines: ResultLine[]): ResultLine[][] => [...Map.groupBy(lines, ({ attempt }) => attempt).values()];
const describe = (trial: number, { attempt, iteration }: ResultLine): string =>
  `trial ${trial}, attempt ${attempt}, iteration ${iteration}`;
const follows = (line: ResultLine, earlier: ResultLine): boolean =>
  line.iteration === earlier.iteration + 1 && line.metrics.before === earlier.metrics.link;

function* gaps({ results }: ChaosResult): Generator<string> {
  for (const [trial, lines] of results.entries()) {
    for (const [index, line] of lines.entries()) {
      const earlier = lines[index - 1];
      if (earlier?.attempt !== line.attempt || follows(line, earlier)) continue;
      yield `${describe(trial, line)} does not follow from the line before it, of iteration ${earlier.iteration}`;
    }
  }
}

/** Each attempt starts from nothing, from its donor's checkpoint, or from a step of its own since that exploit. */
function* lineage({ trials, results, exploits }: ChaosResult): Generator<string> {
  const numbers = new Map(trials.map(({ metadata, spec }) => [metadata.name, spec.number]));
  for (const { spec, status } of trials) {
    const trial = spec.number;
    const [lines = [], history = []] = [results[trial], exploits[trial]];
    if (history.length !== (status?.exploitCount ?? 0)) {
      yield `trial ${trial} counts ${status?.exploitCount} exploits, and showed ${history.length}`;
    }
    for (const [first] of byAttempt(lines) as [ResultLine][]) {
      const exploit = history.findLast(({ attempt }) => attempt <= first.attempt);
      const { rate } = exploit?.parameters ?? spec.initialParameters ?? spec.parameters;
      if (first.metrics.rate !== rate)
        yield `${describe(trial, first)} has the rate ${first.metrics.rate}, not ${rate}`;
      const own = lines.filter(({ attempt }) => attempt >= (exploit?.attempt ?? 0) && attempt < first.attempt);
      const inherited = exploit
        ? results[numbers.get(exploit.donor) ?? -1]?.find(
            ({ attempt, iteration }) => attempt === exploit.donorAttempt && iteration === exploit.donorIteration,
          )
        : { attempt: 0, iteration: 0, metrics: { link: 0 } };
      if ([inherited, ...own].some((earlier) => earlier && follows(first, earlier))) continue;
      const start = exploit ? `iteration ${exploit.donorIteration} of ${exploit.donor}` : 'the beginning';
      yield `${describe(trial, first)} follows neither from ${start} nor from a later step of its own`;
    }
  }
  if (exploits.flat().length === 0) yield 'there was no exploit, so no lineage was tested';
}

function* lostWork({ trials, results, saved, hits }: ChaosResult): Generator<string> {
  for (const { trial, attempt } of hits.flatMap(({ drained }) => drained ?? [])) {
    const last = results[trial]?.findLast((line) => line.attempt === attempt);
    const next = results[trial]?.find((line) => line.attempt > attempt);
    if (last && next && next.iteration <= last.iteration) {
      yield `${describe(trial, next)} was trained again, although attempt ${attempt} had time to save`;
    }
  }
  for (const { spec, status } of trials) {
    const recorded = new Set(results[spec.number]?.map(({ iteration }) => iteration));
    if (recorded.size !== status?.iteration) {
      yield `trial ${spec.number} reached iteration ${status?.iteration}, and has the results of ${recorded.size}`;
    }
    if (!saved[spec.number] || saved[spec.number]?.link !== status?.metrics?.link) {
      yield `the checkpoint of trial ${spec.number} does not hold its last state`;
    }
  }
}

/** The trainable can always save, and all trials report alike, so none of these is ever true. */
const DOUBTS = ['CheckpointBehind', 'ModelUnchecked', 'UnevenIterations'];

function* winnersModel({ experiment, results, winner }: ChaosResult): Generator<string> {
  const { best, warnings = [] } = experiment.status ?? {};
  for (const what of ['checkpoint', 'model'] as const) {
    const score = winner[what]?.score;
    if (score === undefined || score !== best?.value)
      yield `the best ${what} scores ${score}, and the value is ${best?.value}`;
  }
  const source = results.flat().find(({ metrics }) => metrics.link === winner.checkpoint?.link);
  const shown = `${best?.checkpointValue} at iteration ${best?.checkpointIteration}`;
  const truth = `${winner.checkpoint?.score} at iteration ${source?.iteration}`;
  if (shown !== truth) yield `the best checkpoint is said to score ${shown}, and it scores ${truth}`;
  for (const { reason, message } of warnings) if (DOUBTS.includes(reason)) yield `${reason} is false: ${message}`;
}

export function retriesOf({ trials }: Finished): number {
  return trials.reduce((sum, { status }) => sum + (status?.failures ?? 0), 0);
}

function* retries(result: ChaosResult): Generator<string> {
  const used = retriesOf(result);
  if (used > result.kills) yield `${used} retries were used, and only ${result.kills} crashes were caused`;
}

/** Attempts and times are left out, since faults do change those. */
function outcomeOf({ experiment, trials }: Finished): Map<string, unknown> {
  const { phase, reason, best, exploits, trials: counts } = experiment.status ?? {};
  const outcome = new Map<string, unknown>([
    ['the experiment', { phase, reason, counts, exploits, best: [best?.trial, best?.value, best?.parameters] }],
  ]);
  for (const { spec, status } of trials) {
    const { phase, iteration, value, metrics, curve, exploitCount } = status ?? {};
    const latest = status?.exploits?.map(({ iteration, donor, parameters }) => ({ iteration, donor, parameters }));
    const fields = {
      phase,
      iteration,
      value,
      metrics,
      curve,
      exploitCount,
      exploits: latest,
      parameters: spec.parameters,
    };
    for (const [field, content] of Object.entries(fields)) outcome.set(`${field} of trial ${spec.number}`, content);
  }
  return outcome;
}

function* differences(result: ChaosResult): Generator<string> {
  const disturbed = outcomeOf(result);
  for (const [what, expected] of outcomeOf(result.undisturbed)) {
    const found = disturbed.get(what);
    if (isDeepStrictEqual(found, expected)) continue;
    yield `${what} is ${JSON.stringify(found)}, but with no faults it is ${JSON.stringify(expected)}`;
  }
}

/** One line for each violated invariant. */
export function problemsOf(result: ChaosResult): string[] {
  return [gaps, lineage, lostWork, winnersModel, retries, differences].flatMap((check) => [...check(result)]);
}
