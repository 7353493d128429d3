import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { onPath } from '../../scripts/process.ts';
import { DashboardView } from '../fixtures/grafana.ts';
import { startPrometheus } from '../fixtures/prometheus.ts';
import { LEADERS, targets } from '../fixtures/targets.ts';

const FOLDER = join(import.meta.dirname, '../tunelet/dashboards');
const DASHBOARDS = readdirSync(FOLDER).map((file) => JSON.parse(readFileSync(join(FOLDER, file), 'utf8')));
const OVERVIEW = ['namespace', 'experiment', 'phase', 'metric', 'mode', 'best', 'progress', 'running', 'failed'];
const NO_DATA = { columns: [], rows: [] };

describe.runIf(onPath('prometheus')).each([true, false])(
  'with honor_labels: %s (needs prometheus on PATH)',
  (honor) => {
    let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
    beforeAll(async () => {
      prometheus = await startPrometheus(await targets(), honor);
    }, 240_000);
    afterAll(() => prometheus?.stop());

    const open = (name, picks) =>
      DashboardView.open(
        DASHBOARDS.find(({ uid }) => uid === `tunelet-${name}`),
        prometheus.query,
        picks,
      );

    test("the menus offer the experiments' namespaces, and not the operator's", async () => {
      expect((await open('experiments')).offered).toEqual({ namespace: ['ml', 'web'], experiment: ['run', 'stuck'] });
      expect((await open('experiment', { namespace: 'web', experiment: 'run' })).offered).toEqual({
        namespace: ['ml', 'web'],
        experiment: ['run'],
        metric: ['loss'],
        parameter: ['lr'],
      });
      expect((await open('operator')).offered).toEqual({ namespace: ['ops'] });
    });

    test('the overview has one row for each experiment, whichever series it lacks', async () => {
      expect(await (await open('experiments')).tables()).toEqual({
        Experiments: {
          columns: [...OVERVIEW, 'GPU hours', 'in training'],
          rows: [
            ['ml', 'run', 'Running', 'val "loss"', 'min', 0.125, 0.25, 3, 1, 2, 0.75],
            ['ml', 'stuck', 'Pending', null, null, null, null, 0, 0, null, null],
            ['web', 'run', 'Succeeded', 'clicks', 'max', 5, null, 0, 0, 0, 0.5],
          ],
        },
        'Stalled, and why': { columns: ['namespace', 'experiment', 'reason'], rows: [['ml', 'stuck', 'ClaimMissing']] },
      });
    });

    test('the overview keeps its headings when queries find nothing', async () => {
      const stuck = await (await open('experiments', { experiment: 'stuck' })).tables();
      expect(stuck.Experiments).toEqual({
        columns: [...OVERVIEW.filter((name) => name !== 'metric' && name !== 'mode'), 'GPU hours', 'in training'],
        rows: [['ml', 'stuck', 'Pending', null, null, 0, 0, null, null]],
      });
      expect((await (await open('experiments', { namespace: 'web' })).tables())['Stalled, and why']).toEqual(NO_DATA);
    });

    test('the leaderboard is in the order of the ranks', async () => {
      const tables = async (namespace) => (await open('experiment', { namespace, experiment: 'run' })).tables();
      expect(await tables('ml')).toEqual({
        Leaderboard: {
          columns: ['trial', 'parameters', 'value', 'rank'],
          rows: LEADERS.map(({ trial, parameters, value }, index) => [trial, parameters, value, index + 1]),
        },
      });
      expect(await tables('web')).toEqual({
        Leaderboard: { columns: ['trial', 'value', 'rank'], rows: [['run-0', 5, 1]] },
      });
    });

    test('the GPU panels show whole GPUs and MIG devices', async () => {
      const view = await open('experiment', { namespace: 'ml', experiment: 'run' });
      const byTrial = async (title) =>
        Object.fromEntries((await view.samples(title)).map(({ metric, value }) => [metric.trial, value]));
      expect(await byTrial('GPU use')).toEqual({ 'run-11': 90, 'run-12': 25, 'run-13': 75 });
      expect(await byTrial('GPU memory')).toEqual({ 'run-11': 2048, 'run-12': 512, 'run-13': 256 });
    });

    test('the figures count each experiment once', async () => {
      const figures = async (name, picks) => {
        const view = await open(name, picks);
        const { panels } = DASHBOARDS.find(({ uid }) => uid === `tunelet-${name}`);
        const titles = panels.filter(({ type }) => type === 'stat').map(({ title }) => title);
        const valuesOf = async (title) => [title, ...(await view.samples(title)).map(({ value }) => value)].join(' ');
        return (await Promise.all(titles.map(valuesOf))).join(', ');
      };
      expect(await figures('experiments', { namespace: 'ml' })).toBe(
        'Running 1, Stalled 1, Succeeded 0, Failed 0, GPU hours 2, Share in training 0.75',
      );
      expect(await figures('experiment', { namespace: 'ml', experiment: 'run' })).toBe(
        'Best 0.125, Progress 0.25, Running trials 3, Exploits 0, GPU hours 2, Share in training 0.75',
      );
    });
  },
);
