import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { image } from '../cluster/images.ts';
import { decayOf, FILES, scoreOf, UNDER_PBT, underPbt } from '../local/fixtures/frameworks/experiments.ts';
import { temporaryFolder } from '../local/harness.ts';
import { evict, pythonOnVolume, resultsOf, test } from './fixtures/kit.ts';

const HOLD = `${VOLUME_PATH}/hold`;

test.for(Object.keys(UNDER_PBT))(
  'an unchanged %s script runs PBT through an eviction, with its new parameters in force',
  async (framework, { s }) => {
    const { command, idle, lr } = UNDER_PBT[framework];
    writeFileSync(s.volumePath(HOLD), '');
    await s.submit('pbt', {
      ...underPbt(framework, ['env', `HOLD=${HOLD}`, 'OMP_NUM_THREADS=1', await pythonOnVolume(s)]),
      code: await s.code(FILES),
      template: s.template({ image: await image(s.cluster, 'python') }),
    });
    const { worker } = await s.until(
      'the child to be in its third epoch',
      async () => {
        const [child] = await s.trials('pbt');
        return existsSync(s.volumePath(`${HOLD}.pbt-0`)) && child.status;
      },
      480_000,
    );
    await evict(s, worker);
    await s.until('the runner to know', async () =>
      (await s.kubectl('logs', worker, '-c', 'tunelet')).includes('shutting down'),
    );
    rmSync(s.volumePath(HOLD));

    const experiment = await s.waitFor('pbt', 'Complete');
    const [child, donor] = await s.trials('pbt');
    expect(experiment.status.warnings).toBeUndefined();
    expect(child.spec.parameters).toEqual({ lr: 2 * lr, decay: 0.5, batch: 16 });
    const epochs = resultsOf(s, experiment, 0).map((attempt) =>
      attempt.filter((it) => !it.trailing).map((it) => it.iteration),
    );
    expect(epochs).toEqual([[1, 2], [3], [4]]);
    const copied = resultsOf(s, experiment, 1)[0][1].metrics[idle];
    for (const { spec, status } of [child, donor])
      expect(status.metrics[idle] / copied).toBeCloseTo(decayOf(framework, spec.parameters), 5);

    const folder = join(temporaryFolder(), 'downloaded');
    await s.tunelet('download', 'pbt', '--to', folder);
    expect(await scoreOf(pythonEnvironment('science'), command[0], folder)).toBeCloseTo(
      experiment.status.best.value,
      5,
    );
  },
);
