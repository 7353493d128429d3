import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Observation, SuggestRequest } from '../../../operator/search/contract.ts';
import { median } from '../../../operator/search/numerics/statistics.ts';
import { seeded } from '../../../operator/search/random-source.ts';
import { Space } from '../../../operator/search/space/space.ts';
import { Suggester } from '../../../operator/search/suggester.ts';
import { ROOT } from '../../../scripts/paths.ts';
import { float } from './problems/problem.ts';
import { SHAPED } from './problems/shaped.ts';
import { printTable } from './table.ts';

const REPEATS = 9;

/** Ten mixed parameters. A tenth of the trials have failed and four are running, so every model is at work. */
function requestAt(algorithm: SuggestRequest['algorithm'], trials: number): SuggestRequest {
  const [problem] = SHAPED;
  if (!problem) throw new Error('There is no mixed problem');
  const parameters = [...problem.parameters, float('warmup', 0, 1), float('smoothing', 0, 1)];
  const [space, random] = [new Space(parameters), seeded('speed')];
  const history = Array.from({ length: trials }, (_, i): Observation => {
    const values = space.decode(space.draw(random));
    if (i >= trials - 4) return { parameters: values, state: 'running', iteration: 0 };
    if (Number(values.rate) > 0.3) return { parameters: values, state: 'failed', iteration: 1 };
    return { parameters: values, state: 'complete', values: [problem.loss(values)], iteration: 1 };
  });
  const objectives = [{ metric: 'loss', mode: 'min', scope: 'last' } as const];
  return { algorithm, seed: 0, number: trials, parameters, objectives, initial: [], history, prior: [] };
}

/** The time on the clock, and processor time of the whole process and of the main thread, in milliseconds. */
async function time(suggester: Suggester, request: SuggestRequest): Promise<number[]> {
  const [all, main, clock] = [process.cpuUsage(), process.threadCpuUsage(), performance.now()];
  await suggester.suggest(request);
  const used = [process.cpuUsage(all), process.threadCpuUsage(main)].map(({ user, system }) => (user + system) / 1000);
  return [performance.now() - clock, ...used];
}

/** A thread ends when it has been idle, so with trials of minutes each suggestion starts a new one. */
async function measure(request: SuggestRequest): Promise<string[]> {
  const rounds: number[][] = [];
  for (let i = 0; i < REPEATS; i++) {
    const suggester = new Suggester({ script: pathToFileURL(join(ROOT, 'dist/search-thread.js')) });
    rounds.push([...(await time(suggester, request)), ...(await time(suggester, request))]);
    await suggester.close();
  }
  return (rounds[0] as number[]).map((_, column) => median(rounds.map((row) => row[column] as number)).toFixed(0));
}

export async function benchSpeed(): Promise<void> {
  const rows: string[][] = [];
  for (const algorithm of ['gp', 'tpe', 'cmaes'] as const) {
    for (const trials of [200, 10_000]) {
      rows.push([algorithm, `${trials}`, ...(await measure(requestAt(algorithm, trials)))]);
    }
  }
  const columns = ['New thread', 'Second'].flatMap((which) =>
    ['clock', 'processor', 'event loop'].map((what) => `${which}: ${what}`),
  );
  printTable('Milliseconds for one suggestion with 10 parameters', ['Algorithm', 'Trials', ...columns], rows);
}
