import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { argoHealth } from '../../charts/fixtures/argocd.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import { temporaryFolder } from '../local/harness.ts';
import { counterSpec, test } from './fixtures/kit.ts';

/** Installs a chart of one Experiment. With `--wait`, Helm 4 asks kstatus, as Flux does. */
function releaseOf(s) {
  const chart = temporaryFolder({ 'Chart.yaml': 'apiVersion: v2\nname: run\nversion: 1.0.0\n' });
  mkdirSync(join(chart, 'templates'));
  return (spec, ...flags) => {
    const experiment = {
      apiVersion: API_VERSION,
      kind: 'Experiment',
      metadata: { name: 'run' },
      spec: counterSpec(spec),
    };
    writeFileSync(join(chart, 'templates/run.yaml'), JSON.stringify(experiment));
    return s.cluster.helm(['upgrade', '--install', 'run', chart, `--namespace=${s.namespace}`, ...flags]);
  };
}

test('kubectl, kstatus and Argo CD see that an experiment has failed, and that an edit has fixed it', async ({ s }) => {
  const install = releaseOf(s);
  const invalid = { template: s.template({ container: { misspelt: true } }) };
  await install(invalid);
  await s.kubectl('wait', 'experiment/run', '--for=condition=Failed', '--timeout=3m');
  expect(argoHealth(await s.experiment('run'))).toEqual({
    status: 'Degraded',
    message: expect.stringMatching(/^InvalidSpec/),
  });
  await expect(install(invalid, '--wait', '--timeout=5s')).rejects.toThrow(/not ready|deadline exceeded/);

  await install({ template: s.template(), suspend: true }, '--wait', '--timeout=3m');
  await s.kubectl('wait', 'experiment/run', '--for=jsonpath={.status.phase}=Suspended', '--timeout=3m');
  expect(argoHealth(await s.experiment('run')).status).toBe('Suspended');
});
