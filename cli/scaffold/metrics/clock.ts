import { iterationAt } from '../../../trial-runner/protocol/clock.ts';
import { type Candidate, type Input, keyOf, namesOf } from '../script.ts';
import { clockKind } from './names.ts';

export type Result = Record<string, unknown>;
type Run = { results: Result[]; hasEnded: boolean };
type Timing = Pick<Candidate, 'progress' | 'iterations' | 'isEven' | 'counter'>;

const LENGTHS = {
  epoch: /^(num|n|max|total)?(train)?(epochs?|rounds)$/,
  step: /^(num|n|max|total)?(train|training)?(steps|iters|iterations|timesteps)$/,
};
/** Into how many iterations a run is divided when it reports at irregular steps. */
const PARTS = 20;

/** The option that says how long the script trains. */
function lengthOf(inputs: Input[], kind: keyof typeof LENGTHS): number | undefined {
  const values = inputs
    .filter((input) => namesOf(input).some((name) => LENGTHS[kind].test(keyOf(name))))
    .map(({ defaultValue, preset }) => Number(defaultValue ?? preset))
    .filter((value) => value > 0);
  // In reinforcement learning `num_steps` is one rollout, and `total_timesteps` the whole run.
  return values.length > 0 ? Math.max(...values) : undefined;
}

/** For a score that comes at irregular steps, such as an episode's return. */
export function stepClock({ counter }: Candidate, inputs: Input[]): Candidate['progress'] {
  const steps = lengthOf(inputs, 'step');
  if (!counter || clockKind(counter) !== 'step' || !steps || lengthOf(inputs, 'epoch')) return undefined;
  return { metric: counter, every: Math.ceil(steps / PARTS) };
}

/** The clock that a counter's values show, if they advance evenly. */
function clockFrom(metric: string, { results, hasEnded }: Run, inputs: Input[]): Timing | undefined {
  const all = results.map((result) => result[metric]);
  if (!all.every((value, index) => typeof value === 'number' && value >= Number(all[index - 1] ?? 0))) return undefined;
  const values = [...new Set(all as number[])];
  const [first = 0, second] = values;
  // Only a last evaluation may repeat a value.
  if (second === undefined || all.length - values.length > 1) return undefined;
  const isEpoch = clockKind(metric) === 'epoch';
  const hasFractions = isEpoch && values.some((value) => !Number.isInteger(value));
  const every = hasFractions ? 1 : second - first;
  const gaps = values.slice(1, -1).map((value, index) => value - (values[index] ?? 0));
  if (!hasFractions && gaps.some((gap) => gap !== every)) return undefined;
  const epochs = lengthOf(inputs, 'epoch');
  // TensorBoard calls every counter a step. Real steps in an epoch depend on the batch size.
  const countsEpochs = isEpoch || (epochs !== undefined && every === 1);
  if (!countsEpochs && epochs !== undefined) return undefined;
  // A result at step 0 comes before any training, and one at epoch 0 after the first epoch.
  const zeroBased = !hasFractions && first < every && (countsEpochs || first > 0 || every === 1);
  const length = countsEpochs ? epochs : lengthOf(inputs, 'step');
  const last = iterationAt({ metric, every, zeroBased }, values.at(-1) ?? 0);
  const planned = length === undefined ? undefined : Math.ceil(length / every);
  return {
    progress: { metric, every: every === 1 ? undefined : every, zeroBased: zeroBased || undefined },
    // A script may add epochs of its own, such as a cool-down, so only a whole run confirms the option.
    iterations: (hasEnded || !countsEpochs) && planned !== undefined ? Math.max(planned, last) : undefined,
    isEven: true,
  };
}

/** What a run's results say about time. `expected` is what the source says, for a run that showed too little. */
export function observeClock(run: Run, inputs: Input[], expected: Timing = {}): Timing {
  const { results } = run;
  const names = Object.keys(results.at(-1) ?? {});
  const counters = (['epoch', 'step'] as const).flatMap((kind) => names.filter((name) => clockKind(name) === kind));
  const found = counters.map((name) => clockFrom(name, run, inputs)).find(Boolean);
  if (found) {
    const isAsExpected =
      found.progress?.metric === (expected.progress ?? found.progress)?.metric &&
      (found.progress?.every ?? 1) === (expected.progress?.every ?? 1);
    const known = isAsExpected && (expected.iterations ?? 0) >= results.length - 1 ? expected.iterations : undefined;
    return { ...found, iterations: found.iterations ?? known };
  }
  if (results.length === 1 && counters.includes(expected.progress?.metric ?? ''))
    return { progress: expected.progress, iterations: expected.iterations };
  const isOncePerEpoch =
    run.hasEnded && results.length > 1 && results.length === (lengthOf(inputs, 'epoch') ?? expected.iterations);
  return isOncePerEpoch
    ? { iterations: results.length, isEven: true }
    : { counter: counters.find((name) => clockKind(name) === 'step') };
}
