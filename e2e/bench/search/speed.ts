import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  asChanges,
  type NewTrialRequest,
  type Observation,
  type PlanRequest,
} from '../../../operator/search/contract.ts';
import { range } from '../../../operator/search/numerics/select.ts';
import { median } from '../../../operator/search/numerics/statistics.ts';
import { seeded } from '../../../operator/search/random-source.ts';
import { Space } from '../../../operator/search/space/space.ts';
import { type SearchClient, Suggester } from '../../../operator/search/suggester.ts';
import { ROOT } from '../../../scripts/paths.ts';
import { FORMULAS } from './problems/formulas.ts';
import { float } from './problems/problem.ts';
import { printTable } from './table.ts';

const REPEATS = 9;

/** Ten mixed parameters. A tenth of the trials have failed and four are running, so every model is used. */
function requestAt(algorithm: NewTrialRequest['algorithm'], trials: number): NewTrialRequest {
  const [problem] = FORMULAS;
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
  const changes = asChanges(history);
  return { kind: 'newTrial', algorithm, seed: 0, number: trials, parameters, objectives, initial: [], changes };
}

/** Of 50 iterations. A tenth of the trials have finished, and 40 are paused, which is the most that ever are. */
function planAt(trials: number): PlanRequest {
  const request = requestAt('gp', trials);
  const [rungs, length] = [[3, 6, 12, 24, 48], 50];
  const changes = request.changes.map(({ trial, observation }) => {
    const loss = observation?.values?.[0];
    if (!observation || loss === undefined) return { trial, observation };
    const reached = trial % 10 === 0 ? rungs : rungs.slice(0, 1 + (trial % 3));
    const curve = reached.map((iteration) => ({ iteration, value: loss + 1 / iteration }));
    const end =
      trial % 10 === 0 ? { iteration: length } : { state: 'stopped' as const, iteration: reached.at(-1) ?? 0 };
    return { trial, observation: { ...observation, ...end, rungs: curve, pace: 1 + (trial % 7) } };
  });
  const candidates = changes
    .flatMap(({ trial, observation }) =>
      observation?.state === 'stopped' ? { trial, iteration: observation.iteration } : [],
    )
    .slice(-40)
    .map((one) => ({ ...one, place: 'paused' as const, rest: { iterations: 40, seconds: 160 } }));
  const situation = {
    ...{ candidates, running: range(trials - 4, trials), slots: 1, length, rungs },
    ...{ newTrial: { iterations: length, seconds: 200 }, spare: { iterations: Infinity, seconds: 1e6 } },
    ...{ countsSeconds: true, pace: 4, restartSeconds: 5, spent: 10 * trials, finished: trials / 10 },
  };
  return { ...request, kind: 'plan', scheduler: 'auto', iterations: length, changes, situation };
}

/** The time on the clock, and the CPU time of the whole process and of the main thread, in milliseconds. */
async function time(search: SearchClient, request: NewTrialRequest | PlanRequest): Promise<number[]> {
  const [all, main, clock] = [process.cpuUsage(), process.threadCpuUsage(), performance.now()];
  await search.answer(request);
  const used = [process.cpuUsage(all), process.threadCpuUsage(main)].map(({ user, system }) => (user + system) / 1000);
  return [performance.now() - clock, ...used];
}

/** A thread ends when it has been idle, so with long trials each suggestion starts and fills a new one. */
async function measure(request: NewTrialRequest | PlanRequest): Promise<string[]> {
  const rounds: number[][] = [];
  for (let i = 0; i < REPEATS; i++) {
    const suggester = new Suggester({ script: pathToFileURL(join(ROOT, 'dist/search-thread.js')) });
    const search = suggester.open();
    const next = { ...request, number: request.number + 1, changes: [] };
    rounds.push([...(await time(search, request)), ...(await time(search, next))]);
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
  for (const trials of [200, 10_000]) rows.push(['scheduler.auto', `${trials}`, ...(await measure(planAt(trials)))]);
  const columns = ['New thread', 'Second'].flatMap((which) =>
    ['clock', 'CPU', 'event loop'].map((what) => `${which}: ${what}`),
  );
  printTable('Milliseconds for one suggestion with 10 parameters', ['Algorithm', 'Trials', ...columns], rows);
}
