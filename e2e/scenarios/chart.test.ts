import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { ROOT } from '../../scripts/paths.ts';
import { attempt } from '../../scripts/process.ts';
import { runningCluster } from '../cluster/life-cycle.ts';
import { CHART, installChart, OPERATOR_NAMESPACE, RELEASE } from '../cluster/release.ts';
import { submit, test, training } from './fixtures/kit.ts';

const OPERATOR = `system:serviceaccount:${OPERATOR_NAMESPACE}:${RELEASE}`;

/** The API server's answers to `kubectl auth can-i`, by question. */
async function answers(s, user, questions) {
  const result = {};
  for (const question of questions) {
    const argv = ['kubectl', 'auth', 'can-i', `--as=${user}`, `--namespace=${s.namespace}`, ...question.split(' ')];
    result[question] = (await attempt(argv, { env: s.cluster.env })).stdout.trim();
  }
  return result;
}

async function expectPermissions(s, user, permissions) {
  expect(await answers(s, user, Object.keys(permissions))).toEqual(permissions);
}

afterAll(async () => installChart(await runningCluster()));

test('the built-in view and edit roles reach Experiments, but not what only the operator writes', async ({ s }) => {
  for (const role of ['view', 'edit']) {
    await s.kubectl('create', 'rolebinding', role, `--clusterrole=${role}`, `--user=${role}-user`);
  }
  await s.until('the roles to be aggregated', async () => {
    return (await answers(s, 'edit-user', ['create experiments']))['create experiments'] === 'yes';
  });
  await expectPermissions(s, 'view-user', { 'watch trials': 'yes', 'create experiments': 'no', 'delete trials': 'no' });
  await expectPermissions(s, 'edit-user', {
    'delete trials': 'yes',
    'patch trials': 'no',
    'update experiments --subresource=status': 'no',
    'create experiments --namespace=default': 'no',
  });
});

test('each image has the bill of materials of its own bundles', async ({ s }) => {
  await submit(s, 'run', { config: { gated: true } });
  const [{ status }] = await training(s, 'run');
  for (const [product, ...target] of [
    ['operator', '-n', OPERATOR_NAMESPACE, `deployment/${RELEASE}`],
    ['sidecar', '-n', s.namespace, status.worker, '-c', 'tunelet'],
  ]) {
    const inImage = await s.cluster.kubectl(['exec', ...target, '--', 'cat', '/app/sbom.cdx.json']);
    expect(inImage).toBe(await readFile(join(ROOT, `dist/sbom/tunelet-${product}.cdx.json`), 'utf8'));
  }
});

test('the packaged chart upgrades the CRDs, and confines the operator to a list of namespaces', async ({ s }) => {
  const folder = await mkdtemp(join(tmpdir(), 'tunelet-chart-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await s.cluster.helm(['package', CHART, `--destination=${folder}`, '--app-version=9.9.9']);
  const values = { watchNamespaces: [s.namespace], rbac: { readNodes: false }, networkPolicy: { enabled: true } };
  await installChart(s.cluster, values, join(folder, `tunelet-${manifest.version}.tgz`));

  const definition = JSON.parse(await s.kubectl('get', 'crd', 'experiments.tunelet.dev', '--output=json'));
  expect(definition.metadata.labels['app.kubernetes.io/version']).toBe('9.9.9');
  await expectPermissions(s, OPERATOR, {
    'create pods': 'yes',
    'delete experiments': 'yes',
    'delete experiments --namespace=default': 'no',
    'get secrets': 'no',
    'create pods --subresource=exec': 'no',
    'create pods --namespace=default': 'no',
    'list experiments --all-namespaces': 'no',
    'list nodes': 'no',
    [`list secrets --namespace=${OPERATOR_NAMESPACE}`]: 'no',
  });

  // The test cluster's network enforces no policy, so its selector is tried on real pods.
  const idle = { trainable: { command: ['sleep', '600'] } };
  await Promise.all([s.submit('alone', idle), s.submit('ranks', { ...idle, workers: { podsPerTrial: 2 } })]);
  await s.until('three pods', async () => (await s.list('pods')).length === 3);
  const { items } = JSON.parse(await s.kubectl('get', 'networkpolicies', '--output=json'));
  const { podSelector, ingress } = items.find(({ metadata }) => metadata.name.endsWith('-ranks')).spec;
  expect(ingress).toEqual([{ from: [{ podSelector }] }]);
  const terms = Object.entries(podSelector.matchLabels).map((label) => label.join('='));
  const selected = await s.list('pods', [...terms, ...podSelector.matchExpressions.map(({ key }) => key)].join());
  expect(selected.map(({ metadata }) => metadata.labels['tunelet.dev/rank'])).toEqual(['0', '1']);

  await submit(s, 'confined', { template: s.template({ gpus: 1 }) });
  expect((await s.waitFor('confined', 'Complete')).status.trials.succeeded).toBe(1);
});
