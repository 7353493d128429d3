// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how Katib writes its references
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readExperimentFile } from '../files/experiment-file.ts';
import { folderWith, invoke } from '../fixtures/scratch.ts';
import { register } from '../import.ts';
import { convertFilter, defaultFilter, MATCHES_NOTHING } from './filter.ts';
import { algorithm, BOWL, CONTAINER, convert, JOB } from './fixtures/edited.ts';
import { linkingCommand } from './metrics-path.ts';

const NAMED = ['env', 'KATIB_TRIAL_NAME={{trial.name}}'];
const random = { algorithm: algorithm('random') };
const collector = (kind, source) => ({ metricsCollectorSpec: { collector: { kind }, source } });
const events = (path) => collector('TensorFlowEvent', { fileSystemPath: { path } });

it('writes a valid Experiment, and says what differs', async () => {
  const output = join(folderWith({}), 'out.yaml');
  const { stderr } = await invoke(register, 'import', 'katib', BOWL, '-o', output);
  const { experiment, warnings } = readExperimentFile(output, 'cluster');
  expect(warnings).toEqual([]);
  expect(experiment.spec).toMatchObject({
    trainable: {
      command: [
        ...linkingCommand('/katib/metrics.log', 'metrics.log'),
        ...NAMED,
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
  expect(stderr).toContain('Katib reads only what the filter matches in /katib/metrics.log');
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
    [
      { objective: { type: 'maximize', goal: 1 } },
      { objectives: [{ mode: 'max', scope: 'best', goal: 1, onGoal: 'Finish' }] },
    ],
    [{ objective: { metricStrategies: [{ name: 'val-loss', value: 'latest' }] } }, { objectives: [{ scope: 'last' }] }],
    [
      { spec: { algorithm: algorithm('bayesianoptimization', { random_state: '7' }) } },
      { search: { algorithm: 'gp', seed: 7 }, parameters: [{ float: { scale: 'log' } }, {}] },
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
        search: { algorithm: 'random' },
        scheduler: undefined,
        config: { rate: 9 },
        parameters: [{ name: 'shape' }],
        budget: expect.not.objectContaining({ iterations: expect.anything() }),
      },
    ],
    [
      {
        spec: {
          algorithm: algorithm('hyperband', { resource_name: 'rate', r_l: '8.5', eta: '2.0' }),
          maxTrialCount: undefined,
        },
      },
      { config: { rate: 8 }, budget: { trials: 8 } },
    ],
    [{ spec: { maxFailedTrialCount: undefined } }, { budget: { maxFailedTrials: 4 } }],
    [{ spec: { maxFailedTrialCount: 0 } }, { budget: { maxFailedTrials: 0 } }],
    [{ pod: { serviceAccountName: 'editor' } }, { template: { spec: { automountServiceAccountToken: true } } }],
    [
      { pod: { serviceAccountName: 'editor', automountServiceAccountToken: false } },
      { template: { spec: { automountServiceAccountToken: false } } },
    ],
    [
      {
        metadata: { labels: { team: 'vision' } },
        trialSpec: { metadata: { labels: { 'kueue.x-k8s.io/queue-name': 'gpus' } } },
      },
      { template: { metadata: { labels: { team: 'vision', 'kueue.x-k8s.io/queue-name': 'gpus' } } } },
    ],
    [
      { pod: { volumes: [{ name: 'metrics', emptyDir: {} }] } },
      { template: { spec: { volumes: [{ name: 'metrics' }, { name: 'katib-metrics' }] } } },
    ],
    [
      { spec: { ...events(), earlyStopping: algorithm('medianstop') } },
      {
        scheduler: undefined,
        metrics: { tensorboard: 'tfevent', patterns: [MATCHES_NOTHING] },
        template: { spec: { containers: [{ volumeMounts: [{ mountPath: '/var/log/katib/tfevent' }] }] } },
      },
    ],
  ])('%j', (edits, expected) => {
    expect(convert(edits).experiment.spec).toMatchObject(expected);
  });

  it.each([
    ['/logs/', '{{trial.dir}}/tfevent/.', '/logs'],
    ['/logs/test', '{{trial.dir}}/tfevent/test/.', '/logs/test'],
  ])('the events in %s so that test/loss still names a folder', (path, own, folder) => {
    const { spec } = convert({ spec: events(path), objective: { objectiveMetricName: 'test/loss' } }).experiment;
    expect(spec).toMatchObject({ objectives: [{ metric: 'test/loss' }], metrics: { tensorboard: 'tfevent' } });
    expect(spec.trainable.command.slice(4, 6)).toEqual([own, folder]);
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
    [
      ['a', '$(TRAIN)', '$(KATIB_TRIAL_NAME)'],
      ['a', '/data/train', '{{trial.name}}'],
    ],
    [
      ['exec', 'a'],
      ['sh', '-c', 'exec a'],
    ],
    [
      ['a', '', 'b'],
      ['sh', '-c', 'a  b'],
    ],
    [
      ['a', '{{b}}'],
      ['a', '\\{{b}}'],
    ],
  ])('the command %j', (command, expected) => {
    const env = [
      { name: 'DATA', value: '/data' },
      { name: 'TRAIN', value: '$(DATA)/train' },
      { name: 'NODE', valueFrom: {} },
    ];
    const edits = {
      spec: { metricsCollectorSpec: undefined },
      container: { command, args: [], env },
      metadata: { namespace: 'ml' },
      trialSpec: { metadata: { labels: { team: 'vision' } } },
    };
    expect(convert(edits).experiment.spec.trainable.command).toEqual([...NAMED, ...expected]);
  });

  it.each([
    [String.raw`([\w|-]+)\s*=\s*([+-]?\d*(\.\d+)?([Ee][+-]?\d+)?)`, 'val-loss = -7.5e-05', 'val-loss', '-7.5e-05'],
    [String.raw`\((?:at )?(?P<key>[^()]+)\) (\d+)\z`, '(at top) 5', 'top', '5'],
    [String.raw`(?i)(loss): (\d)`, 'LOSS: 1', 'LOSS', '1'],
  ])('the filter %s', (filter, line, name, value) => {
    expect({ ...line.match(convertFilter(filter, expect.unreachable)).groups }).toEqual({ name, value });
  });

  it.each([
    ['val/loss=0.5', '0.5'],
    ['eval.loss = -7.5e-05', '-7.5e-05'],
    ['loss=.98s', '.98'],
    ['val_loss=0.5 --loss=2 loss_scale=3', undefined],
    ['loss=12,345.6', undefined],
  ])("Katib's default filter, which reads %s as %s", (line, value) => {
    expect(line.match(defaultFilter('loss'))?.groups.value).toBe(value);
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
  ...['Push', 'Custom', 'PrometheusMetric', 'None'].map((kind) => [
    'spec.metricsCollectorSpec.collector.kind',
    { spec: collector(kind) },
  ]),
  ['spec.metricsCollectorSpec.source.filter.metricsFormat[0]', filter('loss=(.*)')],
  ['spec.metricsCollectorSpec.source.filter.metricsFormat[0]', filter('([[:alpha:]]+)=(.*)')],
  ['spec.trialTemplate.configMap', { trialTemplate: { trialSpec: undefined, configMap: {} } }],
  ['spec.trialTemplate.successCondition', { trialTemplate: { successCondition: 'status.succeeded' } }],
  [
    'spec.trialTemplate.failureCondition',
    { trialTemplate: { failureCondition: 'status.conditions.#(type=="Failed")#|#(status=="False")#' } },
  ],
  [
    `${CONTAINER}.env[1].value`,
    {
      container: {
        env: [
          { name: 'NODE', valueFrom: {} },
          { name: 'OUT', value: '$(NODE)/${trialParameters.shape}' },
        ],
      },
    },
  ],
  ['spec.trialTemplate.primaryContainerName', { trialTemplate: { primaryContainerName: 'other' } }],
  [`${JOB}.kind`, { trialSpec: { kind: 'MPIJob' } }],
  [`${JOB}.spec.parallelism`, { job: { parallelism: 2 } }],
  [`${CONTAINER}.command`, { container: { command: undefined } }],
  [`${CONTAINER}.image`, { container: { image: 'example/${trialParameters.shape}' } }],
  [`${CONTAINER}.args[0]`, { container: { args: ['${trialParameters.nothing}'] } }],
])('refuses %s', (field, edits) => {
  expect(convert(edits).errors?.map((refusal) => refusal.split(': ')[0])).toEqual([field]);
});
