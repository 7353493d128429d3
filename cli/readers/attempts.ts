import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import * as z from 'zod';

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
  for await (const line of createInterface({ input: createReadStream(path) })) {
    const step = parseStep(line);
    if (!step) continue;
    if (last && step.trailing) last = { ...last, metrics: { ...last.metrics, ...step.metrics } };
    else {
      if (last) yield last;
      last = step;
    }
  }
  if (last) yield last;
}
