import * as fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { readExperimentFile } from '../../cli/files/experiment-file.ts';
import { readings, withConfigValue } from '../../cli/files/fixtures/readings.ts';
import { fileWith } from '../../cli/fixtures/scratch.ts';
import { editedSpecs, validSpecs } from '../../operator/api/fixtures/generated-specs.ts';
import { base, changes, clusterRefusals, population, refusals } from '../../operator/api/fixtures/refusals.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import { ApiError } from '../../operator/cluster/kube/api-error.ts';
import { KubeClient } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { selectCluster } from '../../operator/cluster/kubeconfig/select.ts';
import { ROOT } from '../../scripts/paths.ts';
import { openScenario } from '../cluster/scenario.ts';

// Every experiment here is suspended, so the operator validates it and starts no pod.
const experimentOf = (name, spec) => ({
  apiVersion: API_VERSION,
  kind: 'Experiment',
  metadata: { name },
  spec: { ...spec, suspend: true },
});

function clientOf(s) {
  const client = KubeClient.from(selectCluster({ kubeconfig: s.cluster.kubeconfig }).endpoint);
  onTestFinished(() => client.close());
  return client;
}

const refusalIn = (request) =>
  request.then(
    () => undefined,
    (error) => (error instanceof ApiError && [400, 422].includes(error.code) ? error.message : Promise.reject(error)),
  );

function readerVerdict(file, place) {
  try {
    return { spec: readExperimentFile(file, place).experiment.spec };
  } catch (error) {
    if (error.exitCode !== 2) throw error;
    return { errors: error.message.split('\n  ').filter((line) => line.startsWith('spec')) };
  }
}

/** Creates them all, and compares the cluster's answer for each with the file reader's. */
async function expectAgreement(s, specs, place) {
  const experiments = specs.map((spec, index) => experimentOf(`case-${index}`, spec));
  const client = clientOf(s);
  // As `kubectl apply` sends it, without a process for each.
  const withoutNulls = (experiment) =>
    JSON.parse(JSON.stringify(experiment), function (_, value) {
      return value === null && !Array.isArray(this) ? undefined : value;
    });
  const atApply = [];
  for (const experiment of experiments) {
    const request = client.create(pathOf('experiments', s.namespace), withoutNulls(experiment), {
      fieldValidation: 'Strict',
    });
    atApply.push(await refusalIn(request));
  }
  const stored = await s.until('the operator to validate them all', async () => {
    const all = await s.list('experiments');
    return all.every(({ status }) => status?.phase === 'Suspended' || status?.reason === 'InvalidSpec') && all;
  });

  const tally = { accepted: 0, byApiServer: 0, byOperator: 0 };
  for (const [index, experiment] of experiments.entries()) {
    const text = JSON.stringify(experiment);
    const label = text.slice(0, 3000);
    const reader = readerVerdict(fileWith(text), place);
    const { spec, status } = stored.find(({ metadata }) => metadata.name === experiment.metadata.name) ?? {};
    if (atApply[index]) {
      tally.byApiServer += 1;
      const fields = (reader.errors ?? []).map((error) => error.split(': ')[0]);
      expect
        .soft(
          fields.some((field) => atApply[index].includes(field)),
          `${atApply[index]}\n${reader.errors}\n${label}`,
        )
        .toBe(true);
    } else if (status.reason === 'InvalidSpec') {
      tally.byOperator += 1;
      expect.soft(status.message, label).toContain(reader.errors?.[0] ?? 'nothing, since the reader accepts it');
    } else {
      tally.accepted += 1;
      expect.soft(reader, label).toEqual({ spec });
    }
  }
  expect(await s.list('pods')).toEqual([]);
  return tally;
}

it('refuses each known fault, at apply or as InvalidSpec, naming the field that the file reader names', async () => {
  const s = await openScenario();
  const specs = [...refusals, ...clusterRefusals].map(([fields]) => ({ ...base, ...fields }));
  const tally = await expectAgreement(s, specs, 'cluster');
  expect(tally.accepted).toBe(0);
  expect(Math.min(tally.byApiServer, tally.byOperator)).toBeGreaterThan(20);
});

it('agrees with a local run on generated specs, and fills in the same defaults', async () => {
  const s = await openScenario();
  const drawn = [
    ...(await fc.sample(validSpecs, { seed: 7, numRuns: 20 })),
    ...(await fc.sample(editedSpecs, { seed: 7, numRuns: 130 })),
  ];
  const tally = await expectAgreement(
    s,
    drawn.map((spec) => ({ ...spec, template: s.template() })),
    'local',
  );
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(5);
});

it('reads YAML to the values that kubectl sends', async () => {
  const s = await openScenario();
  const yamls = [...readings.map(([yaml]) => yaml), '{a: null, b: [null, {c: ~}]}'];
  const files = yamls.map((yaml, index) => withConfigValue(yaml).replace('reading', `reading-${index}`));
  const saved = Buffer.from(`\uFEFF${files.join('---\n').replaceAll('\n', '\r\n')}`, 'utf16le');
  const { items } = JSON.parse(
    await s.kubectl('apply', '--dry-run=server', '--output=json', '--filename', fileWith(saved)),
  );
  expect(items.map(({ spec }) => spec)).toEqual(
    files.map((text) => readExperimentFile(fileWith(text), 'local').experiment.spec),
  );
});

it('lets only the mutable fields change', async () => {
  const s = await openScenario();
  const client = clientOf(s);
  await s.apply(experimentOf('fixed', population));
  for (const [fields, field] of changes) {
    const patch = [{ op: 'replace', path: '/spec', value: { ...population, ...fields } }];
    const refusal = await refusalIn(
      client.patch(pathOf('experiments', s.namespace, 'fixed'), patch, { dryRun: 'All' }),
    );
    expect.soft(refusal, JSON.stringify(fields)).toEqual(field && expect.stringMatching(`spec.${field}: .*cannot`));
  }
});

it('takes a name of 63 characters, and refuses a longer one', async () => {
  const s = await openScenario();
  await s.apply(experimentOf(`1.${'a'.repeat(61)}`, base), '--dry-run=server');
  await expect(s.apply(experimentOf('a'.repeat(64), base))).rejects.toThrow(/metadata\.name.*63/);
});

it('stays within the cost limits of CEL on the largest spec', async () => {
  const s = await openScenario();
  const parameters = Array.from({ length: 256 }, (_, index) => ({
    name: `${index}`.padEnd(128, 'p'),
    float: { min: 1, max: 2 },
  }));
  const large = { ...base, parameters, configText: `a: ${'x'.repeat(150_000)}` };
  await s.apply(experimentOf('large', large));
  expect(await s.apply(experimentOf('large', { ...large, budget: { trials: 5 } }))).toContain('configured');
});

it('takes `kubectl apply -f crds/`, where the editor schema lies too', async () => {
  const { cluster } = await openScenario();
  const output = await cluster.kubectl(['apply', '--dry-run=server', `--filename=${ROOT}/crds/`]);
  for (const name of ['experiments', 'trials']) expect(output).toContain(`/${name}.tunelet.dev `);
});
