import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { RESULTS_FILE } from '../../trial-runner/protocol/layout.ts';

/** The attempts in a trial's folder that have a file called `name`, oldest first. */
export function attemptsWith(folder: string, name: string): { attempt: number; path: string }[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((entry) => /^attempt-\d+$/.test(entry))
    .map((entry) => ({ attempt: Number(entry.slice('attempt-'.length)), path: join(folder, entry, name) }))
    .filter(({ path }) => existsSync(path))
    .sort((a, b) => a.attempt - b.attempt);
}

const resultLine = z.object({
  iteration: z.int(),
  result: z.int().optional(),
  at: z.object({ iteration: z.int(), part: z.int().optional() }).optional(),
  time: z.string().optional(),
  seconds: z.number().optional(),
  metrics: z.record(z.string(), z.unknown()),
  trailing: z.boolean().optional(),
});
export type Step = z.output<typeof resultLine>;

export function parseStep(line: string): Step | undefined {
  try {
    return resultLine.parse(JSON.parse(line));
  } catch {
    // A kill may leave the last line incomplete.
    return undefined;
  }
}

/** One step for each result. What a command printed after its last one is merged into it. */
export async function* stepsIn(path: string): AsyncGenerator<Step> {
  let last: Step | undefined;
  const input = createReadStream(path);
  try {
    for await (const line of createInterface({ input })) {
      const step = parseStep(line);
      if (!step) continue;
      if (last && step.trailing) last = { ...last, metrics: { ...last.metrics, ...step.metrics } };
      else {
        if (last) yield last;
        last = step;
      }
    }
  } finally {
    input.destroy();
  }
  if (last) yield last;
}

/** Under a clock, several results share an iteration. */
const isBefore = (a: Step, b: Step): boolean => (a.iteration - b.iteration || (a.result ?? 0) - (b.result ?? 0)) < 0;

async function firstStep(path: string): Promise<Step | undefined> {
  for await (const step of stepsIn(path)) if (!step.trailing) return step;
  return undefined;
}

/** The steps in a trial's folder. One is `superseded` when a later attempt has continued from before it. */
export async function* stepsOfTrial(
  folder: string,
): AsyncGenerator<{ attempt: number; step: Step; superseded: boolean }> {
  const attempts = attemptsWith(folder, RESULTS_FILE);
  const restarts: (Step | undefined)[] = [];
  for (const [index, { path }] of [...attempts.entries()].slice(1).reverse()) {
    const [first, later] = [await firstStep(path), restarts[index]];
    restarts[index - 1] = first && !(later && isBefore(later, first)) ? first : later;
  }
  for (const [index, { attempt, path }] of attempts.entries()) {
    const restart = restarts[index];
    for await (const step of stepsIn(path)) yield { attempt, step, superseded: !!restart && !isBefore(step, restart) };
  }
}
