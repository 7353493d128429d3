import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { submit, test, training } from './fixtures/kit.ts';

const EXPORTER = readFileSync(join(import.meta.dirname, 'fixtures/dcgm-exporter.mjs'), 'utf8');

/** The dashboards as Grafana would get them from the installed chart. */
async function installedDashboards(s) {
  const { items } = await s.cluster.api('/api/v1/configmaps?labelSelector=grafana_dashboard');
  return items.flatMap(({ data }) => Object.values(data).map((text) => JSON.parse(text)));
}

/** Picks each variable's value from what its own query offers, and returns a function that fills them in. */
async function chooseVariables(s, dashboard) {
  const chosen = { __interval: '1s', __rate_interval: '1m' };
  const fill = (text) => text.replace(/\$([a-z_]+)/g, (_, name) => chosen[name] ?? expect.fail(`no variable ${name}`));
  for (const { name, query, multi } of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    const [, series, label] = /^label_values\((.+), (\w+)\)$/.exec(query);
    const offered = await s.until(`values for $${name} of ${dashboard.title}`, async () => {
      const values = (await s.prometheus(`count by (${label}) (${fill(series)})`)).map(({ metric }) => metric[label]);
      return values.length > 0 && values;
    });
    chosen[name] = offered.includes(s.namespace) ? s.namespace : multi ? offered.join('|') : 'curves';
  }
  return fill;
}

async function serveGpuSeries(s, pods) {
  const command = ['node', '--input-type=module', '--eval', EXPORTER, s.namespace, ...pods];
  const annotations = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': '9400' };
  const { spec } = s.template({ container: { command } });
  await s.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'dcgm-exporter', annotations }, spec });
}

test('every query of every dashboard finds data in Prometheus while experiments run', async ({ s }) => {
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
  for (const dashboard of dashboards) {
    const fill = await chooseVariables(s, dashboard);
    const marks = (dashboard.annotations.list ?? []).map((mark) => ({ title: `${mark.name} marks`, targets: [mark] }));
    for (const { title, targets } of [...dashboard.panels, ...marks]) {
      for (const [index, { expr, instant }] of targets.entries()) {
        const name = `${dashboard.uid}: ${title} ${index}`;
        queries[name] = fill(expr);
        await s.until(`data for ${name}: ${fill(expr)}`, async () => {
          const samples = await s.prometheus(fill(expr), instant ? undefined : since);
          return samples.some(({ value }) => Number.isFinite(value));
        });
      }
    }
  }

  // Data is not enough where a query joins or filters: these have to be the right data.
  const current = (name) => s.prometheus(queries[name]);
  const stalls = await current('tunelet-experiments: Stalled, and why 0');
  const { status } = await s.experiment('stuck');
  expect(stalls.map(({ metric }) => metric)).toEqual([
    { namespace: s.namespace, experiment: 'stuck', reason: status.reason },
  ]);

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

  const [order] = await s.prometheus(
    `min(${queries['tunelet-experiment: Leaderboard 1']}) + max(${queries['tunelet-experiment: Leaderboard 0']})`,
  );
  expect(order.value).toBe(0);

  const marks = `sum(count_over_time((${queries['tunelet-experiment: Exploits marks 0']})[10m:1s]))`;
  const [{ value: marked }] = await s.prometheus(marks);
  expect(marked).toBeGreaterThan(0);
  expect(marked).toBeLessThanOrEqual((await s.trials('curves')).reduce((sum, { spec }) => sum + spec.attempt, 0));
});
