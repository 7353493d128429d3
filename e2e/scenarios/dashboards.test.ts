import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { argoHealth } from '../../charts/fixtures/argocd.ts';
import { DashboardView } from '../../charts/fixtures/grafana.ts';
import { finish, submit, test, training } from './fixtures/kit.ts';

const EXPORTER = readFileSync(join(import.meta.dirname, 'fixtures/dcgm-exporter.mjs'), 'utf8');

/** The dashboards as Grafana would get them from the installed chart. */
async function installedDashboards(s) {
  const { items } = await s.cluster.api('/api/v1/configmaps?labelSelector=grafana_dashboard');
  return items.flatMap(({ data }) => Object.values(data).map((text) => JSON.parse(text)));
}

/** The overview shows all experiments of the namespace, and the others show `curves`. */
function view(s, dashboard) {
  const picks = { namespace: s.namespace, ...(dashboard.uid !== 'tunelet-experiments' && { experiment: 'curves' }) };
  return s.until(`the menus of ${dashboard.title}`, () =>
    DashboardView.open(dashboard, (query) => s.prometheus(query), picks),
  );
}

const tablesOf = async (views) => Object.assign({}, ...(await Promise.all(views.map((opened) => opened.tables()))));

/** What the tables have to show once `curves` has finished. */
function expectedTables(namespace, trials) {
  const ranked = trials.toSorted((a, b) => b.status.value - a.status.value);
  const total = (field) => trials.reduce((sum, { status }) => sum + status[field], 0);
  const usage = [total('seconds') / 3600, total('stepSeconds') / total('seconds')].map((it) => expect.closeTo(it, 6));
  const labels = ['namespace', 'experiment', 'phase', 'metric', 'mode'];
  return {
    Experiments: {
      columns: [...labels, 'best', 'progress', 'running', 'failed', 'GPU hours', 'in training'],
      rows: [
        [namespace, 'curves', 'Succeeded', 'total', 'max', ranked[0].status.value, 1, 0, 0, ...usage],
        [namespace, 'stuck', 'Pending', null, null, null, 0, 0, 0, 0, null],
      ],
    },
    'Stalled, and why': {
      columns: ['namespace', 'experiment', 'reason'],
      rows: [[namespace, 'stuck', 'ClaimMissing']],
    },
    Leaderboard: {
      columns: ['trial', 'parameters', 'value', 'rank'],
      rows: ranked.map(({ metadata, spec, status }, index) => [
        metadata.name,
        `x=${Number(spec.parameters.x.toPrecision(4))}`,
        status.value,
        index + 1,
      ]),
    },
  };
}

async function serveGpuSeries(s, pods) {
  const command = ['node', '--input-type=module', '--eval', EXPORTER, s.namespace, ...pods];
  const annotations = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': '9400' };
  const { spec } = s.template({ container: { command } });
  await s.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'dcgm-exporter', annotations }, spec });
}

test('every query of every dashboard finds data, and every table agrees with the Trials', async ({ s }) => {
  const since = new Date();
  await submit(s, 'stuck', { storage: { claimName: 'missing' } });
  await submit(s, 'curves', {
    config: { gated: true },
    objectives: [{ metric: 'total', mode: 'max' }],
    parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
    search: { algorithm: 'random', seed: 1 },
    scheduler: { pbt: { interval: 25, quantile: 0.5, synchronous: true } },
    budget: { trials: 2, iterations: 100_000 },
    workers: { reuse: 'Process' },
    template: s.template({ gpus: 1 }),
  });
  const workers = (await training(s, 'curves', 2)).map(({ status }) => status.worker);
  await serveGpuSeries(s, workers);
  await s.until('Prometheus to see both experiments', async () => {
    return (await s.prometheus(`tunelet_experiment_phase{namespace="${s.namespace}"} == 1`)).length === 2;
  });

  const dashboards = await installedDashboards(s);
  expect(dashboards).toHaveLength(3);
  const queries = {};
  const views = [];
  for (const dashboard of dashboards) {
    const opened = await view(s, dashboard);
    views.push(opened);
    const marks = (dashboard.annotations.list ?? []).map((mark) => ({ title: `${mark.name} marks`, targets: [mark] }));
    for (const { title, targets } of [...dashboard.panels, ...marks]) {
      for (const [index, { expr, instant }] of targets.entries()) {
        const name = `${dashboard.uid}: ${title} ${index}`;
        queries[name] = opened.fill(expr);
        await s.until(`data for ${name}: ${queries[name]}`, async () => {
          const samples = await s.prometheus(queries[name], instant ? undefined : since);
          return samples.some(({ value }) => Number.isFinite(value));
        });
      }
    }
  }

  // Data is not enough where a query joins or filters: these have to be the right data.
  const info = `tunelet_trial_info{namespace="${s.namespace}"}`;
  for (const [worker, use] of [
    [workers[0], 93],
    [workers[1], 41],
  ]) {
    const ofThatWorker = `${queries['tunelet-experiment: GPU use 0']} and on (trial) ${info.replace('}', `, worker="${worker}"}`)}`;
    await s.until(
      `the trial in ${worker} to show ${use}% use`,
      async () => (await s.prometheus(ofThatWorker))[0]?.value === use,
    );
  }

  const marks = `sum(count_over_time((${queries['tunelet-experiment: Exploits marks 0']})[10m:1s]))`;
  const [{ value: marked }] = await s.prometheus(marks);
  expect(marked).toBeGreaterThan(0);
  expect(marked).toBeLessThanOrEqual((await s.trials('curves')).reduce((sum, { spec }) => sum + spec.attempt, 0));

  expect(argoHealth(await s.experiment('curves'))).toEqual({ status: 'Progressing', message: 'Running' });
  expect(argoHealth(await s.experiment('stuck')).status).toBe('Degraded');
  finish(s, 'curves');
  expect(argoHealth(await s.waitFor('curves', 'Complete')).status).toBe('Healthy');

  // A table with no expectation fails this.
  const expected = expectedTables(s.namespace, await s.trials('curves'));
  await expect.poll(() => tablesOf(views), { timeout: 120_000, interval: 1000 }).toEqual(expected);
});
