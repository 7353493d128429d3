import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../../scripts/paths.ts';
import { run } from '../../scripts/process.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { image } from '../cluster/images.ts';
import { openScenario } from '../cluster/scenario.ts';

const example = (file) => readFileSync(join(ROOT, 'examples/pytorch', file), 'utf8');

// Building and importing an image with PyTorch takes minutes, so it is hard-linked onto the volume instead.
const LIBRARIES = `${VOLUME_PATH}/environment`;
/** Runs before Python, and refuses an image that has Node. */
const WITHOUT_NODE = ['sh', '-c', `! command -v node && exec ${LIBRARIES}/bin/python "$@"`, 'sh'];

test.each([0, 4242])('the PyTorch example runs PBT in an image with no Node, as user %i', async (user) => {
  const s = await openScenario();
  await run(['cp', '--archive', '--link', dirname(dirname(pythonEnvironment('science'))), s.volumePath(LIBRARIES)]);
  if (user === 0) {
    await s.kubectl('label', 'namespace', s.namespace, 'pod-security.kubernetes.io/enforce=baseline', '--overwrite');
  }
  const template = s.template({ image: await image(s.cluster, 'python') });
  Object.assign(template.spec.containers[0], {
    securityContext: { ...template.spec.containers[0].securityContext, runAsUser: user, runAsNonRoot: user !== 0 },
  });
  const { spec } = parse(example('experiment.yaml'));
  const initial = [0.001, 0.1].map((rate) => ({ 'optimizer/lr': rate, 'optimizer/momentum': 0.9 }));
  await s.submit('spirals', {
    ...spec,
    trainable: { ...spec.trainable, interpreter: WITHOUT_NODE },
    search: { seed: 1, initial },
    scheduler: { pbt: { interval: 3, quantile: 0.5, resample: 0, synchronous: true } },
    budget: { trials: 2, iterations: 6, retries: 0 },
    storage: { claimName: s.claim },
    code: await s.code({ 'train.py': example('train.py') }),
    template,
  });

  const { status } = await s.waitFor('spirals', 'Complete');
  const [child, donor] = await s.trials('spirals');
  expect(child.status.exploits).toMatchObject([{ iteration: 3, donor: donor.metadata.name }]);
  for (const trial of [child, donor]) expect(trial.status).toMatchObject({ phase: 'Succeeded', iteration: 6 });
  expect(status.best.value).toBeGreaterThan(0.9);
  expect(statSync(s.volumePath(join(status.best.checkpoint, 'state.pt'))).uid).toBe(user);
  expect(statSync(s.volumePath(join(status.best.model, 'model.pt'))).size).toBeGreaterThan(0);
});
