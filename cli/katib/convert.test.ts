// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how Katib writes its references
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readExperimentFile } from '../files/experiment-file.ts';
import { readManifests } from '../files/manifests.ts';
import { folderWith, invoke } from '../fixtures/scratch.ts';
import { register } from '../import.ts';
import { convertFilter, linkingCommand } from './collector.ts';
import { convertKatib } from './convert.ts';

const BOWL = join(import.meta.dirname, 'fixtures/bowl.yaml');
const JOB = 'spec.trialTemplate.trialSpec';
const CONTAINER = `${JOB}.spec.template.spec.containers[0]`;

/** Converts the fixture with some of its fields replaced. */
function convert(edits) {
  const [katib] = readManifests(BOWL).objects;
  const { spec } = katib;
  const { trialSpec } = spec.trialTemplate;
  const parts = {
    spec,
    metadata: katib.metadata,
    objective: spec.objective,
    trialTemplate: spec.trialTemplate,
    trialSpec,
    job: trialSpec.spec,
    rate: spec.parameters[0],
    container: trialSpec.spec.template.spec.containers[0],
  };
  for (const [part, fields] of Object.entries(edits)) Object.assign(parts[part], fields);
  return convertKatib(JSON.parse(JSON.stringify(katib)));
}

const algorithm = (algorithmName, settings = {}) => ({
  algorithmName,
  algorithmSettings: Object.entries(settings).map(([name, value]) => ({ name, value })),
});
const random = { algorithm: algorithm('random') };

it('writes a valid Experiment, and says what differs', async () => {
  const output = join(folderWith({}), 'out.yaml');
  const { stderr } = await invoke(register, 'import', 'katib', BOWL, '-o', output);
  const { experiment, warnings } = readExperimentFile(output, 'cluster');
  expect(warnings).toEqual([]);
  expect(experiment.spec).toMatchObject({
    trainable: {
      command: [
        ...linkingCommand('/katib/metrics.log'),
        'env',
        'SHAPE={{shape}}',
        'node',
        'bowl.mjs',
        '--rate={{rate}}',
        '--run={{trial.name}}',
      ],
    },
    objectives: [{ metric: 'val-loss', mode: 'min', scope: 'best' }],
    parameters: [{ float: { min: 0.1, max: 0.3, step: 0.2 } }, { choice: ['round', 'steep'] }],
    budget: { trials: 4, parallel: 2, maxFailedTrials: 1, retries: 1 },
    metrics: { file: 'metrics.log' },
  });
  expect(experiment.spec.template.spec).toEqual({
    containers: [
      {
        name: 'trainable',
        image: 'example/bowl:1',
        env: [{ name: 'LOG', value: '/katib/metrics.log' }],
        volumeMounts: [{ name: 'metrics', mountPath: '/katib' }],
      },
    ],
    volumes: [{ name: 'metrics', emptyDir: {} }],
  });
  expect(stderr).toContain(`${CONTAINER}.env: variables that differ between trials`);
});

describe('converts', () => {
  it.each([
    ['double', { min: '1e-4', max: '1', distribution: 'logUniform' }, { float: { min: 0.0001, max: 1, scale: 'log' } }],
    ['double', { min: '0.1', max: '0.7', distribution: 'normal' }, { normal: { mean: 0.4, stddev: 0.1 } }],
    ['int', { min: 2, max: '8', step: '2' }, { int: { min: 2, max: 8, step: 2 } }],
    ['discrete', { list: ['16', '32'] }, { choice: [16, 32] }],
    ['discrete', { list: ['1', '0.5'] }, { choice: ['1', '0.5'] }],
    ['categorical', { list: ['1e-3', '007'] }, { choice: ['1e-3', '007'] }],
  ])('a %s parameter in %j', (parameterType, feasibleSpace, expected) => {
    const { experiment } = convert({ spec: random, rate: { parameterType, feasibleSpace } });
    expect(experiment.spec.parameters[0]).toEqual({ name: 'rate', ...expected });
  });

  it.each([
    [{ objective: { type: 'maximize', goal: 1 } }, { objectives: [{ mode: 'max', scope: 'best', goal: 1 }] }],
    [{ objective: { metricStrategies: [{ name: 'val-loss', value: 'latest' }] } }, { objectives: [{ scope: 'last' }] }],
    [
      { spec: { algorithm: algorithm('bayesianoptimization', { random_state: '7' }) } },
      { search: { algorithm: 'gp', seed: 7 } },
    ],
    [
      { spec: { parallelTrialCount: undefined }, job: { backoffLimit: undefined } },
      { budget: { parallel: 3, retries: 6 } },
    ],
    [{ job: { activeDeadlineSeconds: 90 } }, { budget: { trialDuration: '90s' } }],
    [
      { spec: { earlyStopping: algorithm('medianstop', { min_trials_required: '2' }) } },
      { scheduler: { median: { minIterations: 4, minTrials: 2 } } },
    ],
    [
      { spec: { algorithm: algorithm('hyperband', { resource_name: 'rate', r_l: '9', eta: '3' }) } },
      {
        scheduler: { asha: { reductionFactor: 3 } },
        config: { rate: 9 },
        parameters: [{ name: 'shape' }],
        budget: { iterations: 9 },
      },
    ],
  ])('%j', (edits, expected) => {
    expect(convert(edits).experiment.spec).toMatchObject(expected);
  });

  it.each([
    [
      ['a', '--rate ${trialParameters.learningRate}'],
      ['sh', '-c', 'a --rate {{rate}}'],
    ],
    [
      ['bash', '-c', 'a &&', 'b'],
      ['bash', '-c', 'a && b'],
    ],
    [
      ['a', '${trialSpec.Namespace}/${trialSpec.Kind}/${trialSpec.Labels[team]}'],
      ['a', 'ml/Job/vision'],
    ],
    [
      ['a', '$(DATA)'],
      ['a', '/data'],
    ],
    [
      ['a', '$(NODE)'],
      ['sh', '-c', 'a ${NODE}'],
    ],
    [
      ['sh', '-c', 'a {{b}} $$(c)'],
      ['sh', '-c', 'a \\{{b}} $(c)'],
    ],
  ])('the command %j', (command, expected) => {
    const env = [
      { name: 'DATA', value: '/data' },
      { name: 'NODE', valueFrom: {} },
    ];
    const edits = {
      spec: { metricsCollectorSpec: undefined },
      container: { command, args: [], env },
      metadata: { namespace: 'ml' },
      trialSpec: { metadata: { labels: { team: 'vision' } } },
    };
    expect(convert(edits).experiment.spec.trainable.command).toEqual(expected);
  });

  it.each([
    [String.raw`([\w|-]+)\s*=\s*([+-]?\d*(\.\d+)?([Ee][+-]?\d+)?)`, 'val-loss = -7.5e-05', 'val-loss', '-7.5e-05'],
    [String.raw`\((?:at )?(?P<key>[^()]+)\) (\d+)\z`, '(at top) 5', 'top', '5'],
    [String.raw`(?i)(loss): (\d)`, 'LOSS: 1', 'LOSS', '1'],
  ])('the filter %s', (filter, line, name, value) => {
    expect({ ...line.match(convertFilter(filter, expect.unreachable)).groups }).toEqual({ name, value });
  });
});

it('names a setting that it drops', () => {
  const { differences } = convert({ spec: { algorithm: algorithm('tpe', { n_startup_trials: '5' }) } });
  expect(differences).toContain(
    'spec.algorithm.algorithmSettings[0]: n_startup_trials has no equivalent, and is dropped',
  );
});

const filter = (...metricsFormat) => ({ spec: { metricsCollectorSpec: { source: { filter: { metricsFormat } } } } });

it.each([
  ['spec.algorithm.algorithmName', { spec: { algorithm: algorithm('darts') } }],
  ['spec.algorithm.algorithmName', { spec: { algorithm: algorithm('pbt') } }],
  ['spec.algorithm.algorithmSettings', { spec: { algorithm: algorithm('hyperband') } }],
  ['spec.nasConfig', { spec: { nasConfig: {} } }],
  ['spec.maxTrials', { spec: { maxTrials: 1 } }],
  [
    'spec.objective.metricStrategies[0].value',
    { objective: { metricStrategies: [{ name: 'val-loss', value: 'max' }] } },
  ],
  ['spec.parameters[0].feasibleSpace.max', { rate: { feasibleSpace: { min: '0', max: 'one' } } }],
  [
    'spec.parameters[0].feasibleSpace.distribution',
    { rate: { feasibleSpace: { min: '1', max: '2', distribution: 'logNormal' } } },
  ],
  ['after conversion, spec.parameters[0]', { rate: { feasibleSpace: { min: '0', max: '1' } } }],
  [
    'spec.metricsCollectorSpec.collector.kind',
    { spec: { metricsCollectorSpec: { collector: { kind: 'TensorFlowEvent' } } } },
  ],
  ['spec.metricsCollectorSpec.source.filter.metricsFormat[0]', filter('loss=(.*)')],
  ['spec.metricsCollectorSpec.source.filter.metricsFormat[0]', filter('([[:alpha:]]+)=(.*)')],
  ['spec.trialTemplate.configMap', { trialTemplate: { trialSpec: undefined, configMap: {} } }],
  ['spec.trialTemplate.successCondition', { trialTemplate: { successCondition: 'status.succeeded' } }],
  ['spec.trialTemplate.primaryContainerName', { trialTemplate: { primaryContainerName: 'other' } }],
  [`${JOB}.kind`, { trialSpec: { kind: 'PyTorchJob' } }],
  [`${JOB}.spec.parallelism`, { job: { parallelism: 2 } }],
  [`${CONTAINER}.command`, { container: { command: undefined } }],
  [`${CONTAINER}.image`, { container: { image: 'example/${trialParameters.shape}' } }],
  [`${CONTAINER}.args[0]`, { container: { args: ['${trialParameters.nothing}'] } }],
])('refuses %s', (field, edits) => {
  expect(convert(edits).errors?.map((refusal) => refusal.split(': ')[0])).toEqual([field]);
});
