// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how Katib writes its references
import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { convert, JOB } from '../fixtures/edited.ts';

const trainer = {
  image: 'example/bowl:1',
  command: ['train', '${trialParameters.learningRate}', '${trialParameters.shape}'],
};
const replica = (fields = {}, container = {}) => ({
  template: { spec: { containers: [{ name: 'node', ...trainer, ...container }] } },
  ...fields,
});

function convertJob(kind, spec, trialTemplate = {}) {
  return convert({
    spec: { metricsCollectorSpec: undefined },
    trialTemplate: { primaryContainerName: 'node', ...trialTemplate },
    trialSpec: { apiVersion: 'kubeflow.org/v1', kind, spec },
  });
}

const pytorch = (roles, others) => ['PyTorchJob', { pytorchReplicaSpecs: roles, ...others }];
const trainJob = (fields, name = 'torch-distributed') => [
  'TrainJob',
  { runtimeRef: { name }, trainer: { ...trainer, ...fields } },
];
const HOST = '127.0.0.1';
const master = (port) => ({
  MASTER_ADDR: HOST,
  MASTER_PORT: port,
  PET_MASTER_ADDR: HOST,
  PET_MASTER_PORT: port,
  RANK: '0',
  PET_NODE_RANK: '0',
  PET_NNODES: '1',
});
const torchRuntime = { PET_MASTER_ADDR: HOST, PET_MASTER_PORT: '29500', PET_NODE_RANK: '0', PET_NNODES: '1' };

it.each([
  ['a Master', pytorch({ Master: replica() }), { ...master('23456'), WORLD_SIZE: '1', PET_NPROC_PER_NODE: 'auto' }],
  [
    'a Master of four processes, with its own port and no Worker',
    pytorch(
      {
        Master: replica({}, { ports: [{ name: 'pytorchjob-port', containerPort: 7 }] }),
        Worker: replica({ replicas: 0 }),
      },
      { nprocPerNode: '4' },
    ),
    { ...master('7'), WORLD_SIZE: '4', PET_NPROC_PER_NODE: '4' },
  ],
  ['one Worker', pytorch({ Worker: replica({ replicas: 1 }) }), { PET_NPROC_PER_NODE: 'auto', PET_NNODES: '1' }],
  [
    'an elastic Worker',
    pytorch({ Worker: replica() }, { elasticPolicy: { maxReplicas: 1, nProcPerNode: 2, maxRestarts: 3 } }),
    {
      PET_NPROC_PER_NODE: '2',
      PET_NNODES: '1:1',
      PET_RDZV_BACKEND: 'c10d',
      PET_RDZV_ENDPOINT: `${HOST}:23456`,
      PET_MAX_RESTARTS: '3',
    },
  ],
  ['a TFJob', ['TFJob', { tfReplicaSpecs: { Chief: replica() } }], {}],
  [
    'an XGBoostJob',
    ['XGBoostJob', { xgbReplicaSpecs: { Master: replica() } }],
    { MASTER_ADDR: HOST, MASTER_PORT: '9999', WORLD_SIZE: '1', RANK: '0' },
  ],
  [
    'a JAXJob',
    ['JAXJob', { jaxReplicaSpecs: { Worker: replica() } }],
    { COORDINATOR_ADDRESS: HOST, COORDINATOR_PORT: '6666', NUM_PROCESSES: '1', PROCESS_ID: '0' },
  ],
  [
    'a TrainJob on CPUs',
    trainJob({ numNodes: 1, resourcesPerNode: { limits: { cpu: '2500m' } } }),
    { ...torchRuntime, PET_NPROC_PER_NODE: '3' },
  ],
  [
    'a TrainJob on GPUs',
    trainJob({ resourcesPerNode: { limits: { cpu: 8, 'nvidia.com/gpu': 2 } } }),
    { ...torchRuntime, PET_NPROC_PER_NODE: 'auto' },
  ],
  ['a TrainJob of another runtime', trainJob({}, 'plain'), {}],
])("gives %s its controller's variables", (_, job, variables) => {
  const { trainable, template } = convertJob(...job).experiment.spec;
  const [{ env = [], image }] = template.spec.containers;
  expect(Object.fromEntries(env.map(({ name, value }) => [name, value]))).toEqual(variables);
  expect([image, ...trainable.command.slice(2)]).toEqual([trainer.image, 'train', '{{rate}}', '{{shape}}']);
});

it.each([
  ['a Master and two Workers', pytorch({ Worker: replica({ replicas: 2 }), Master: replica() }), 3, 'auto', []],
  [
    'Workers of four processes',
    pytorch({ Worker: replica({ replicas: 2 }) }, { nprocPerNode: '4' }),
    2,
    '4',
    ['WORLD_SIZE=8'],
  ],
  [
    'elastic Workers',
    pytorch({ Worker: replica({ replicas: 2 }) }, { elasticPolicy: { maxReplicas: 4, nProcPerNode: 2 } }),
    2,
    '2',
    [],
  ],
  ['a TrainJob', trainJob({ numNodes: 4, numProcPerNode: 8 }), 4, '8', []],
])('gives %s as many pods, and leaves their addresses to Tunelet', (_, job, podsPerTrial, processes, assignments) => {
  const { trainable, template, workers } = convertJob(...job).experiment.spec;
  expect(workers).toEqual({ podsPerTrial });
  expect(template.spec.containers[0].env).toEqual([{ name: 'PET_NPROC_PER_NODE', value: processes }]);
  expect(trainable.command.filter((word) => !word.includes('KATIB'))).toEqual([
    'env',
    ...assignments,
    'train',
    '{{rate}}',
    '{{shape}}',
  ]);
});

it("runs the Master's command on rank 0 and the Workers' on the others, and names what else differs", () => {
  const command = ['printf', '%s,', '--rank=$(RANK)'];
  const role = (value) => [{ name: 'ROLE', value }];
  const resources = { limits: { 'nvidia.com/gpu': 1 } };
  const worker = { command, args: ['two "words" $HOME', '$(ROLE)'], env: role('worker'), resources };
  const master = { command: ['sh', '-c', 'echo $ROLE $(WORLD_SIZE)'], env: role('first') };
  const roles = { Master: replica({}, master), Worker: replica({}, worker) };
  const { experiment, differences } = convertJob(...pytorch(roles));
  const [program, ...args] = experiment.spec.trainable.command;
  const printed = (rank) =>
    execFileSync(program, args, {
      env: { ...process.env, PET_NODE_RANK: rank, RANK: rank, WORLD_SIZE: '2' },
    }).toString();
  expect([printed('0'), printed('1')]).toEqual(['first 2\n', '--rank=1,two "words" $HOME,worker,']);
  expect(experiment.spec.template.spec.containers[0].resources).toEqual(resources);
  expect(differences).toContainEqual(expect.stringContaining('every pod gets the Workers\' resources ({"limits'));
});

it("gives a PaddleJob the trial's name as its ID", () => {
  const { trainable } = convertJob('PaddleJob', { paddleReplicaSpecs: { Worker: replica() } }).experiment.spec;
  expect(trainable.command).toContain('PADDLE_JOB_ID={{trial.name}}');
});

it("expands a controller's variable in the command, and prefers it to the user's", () => {
  const container = { args: ['--rank=$(RANK)'], env: [{ name: 'RANK', value: '5' }] };
  const { trainable } = convertJob(...pytorch({ Master: replica({}, container) })).experiment.spec;
  expect(trainable.command.at(-1)).toBe('--rank=0');
});

it.each([
  [undefined, {}, { retries: 6 }, 'without limit'],
  ['OnFailure', { backoffLimit: 3, activeDeadlineSeconds: 60 }, { retries: 2, trialDuration: '60s' }, 'out of time'],
  ['Never', { backoffLimit: 3 }, { retries: 0 }, 'all trials get port 23456'],
  ['ExitCode', { schedulingPolicy: { queue: 'gpus' } }, { retries: 0 }, 'schedulingPolicy: is dropped'],
])('converts the restart policy %s with %j', (restartPolicy, runPolicy, budget, difference) => {
  const successCondition = 'status.conditions.#(type=="Succeeded")#|#(status=="True")#';
  const { experiment, differences } = convertJob(...pytorch({ Master: replica({ restartPolicy }) }, { runPolicy }), {
    successCondition,
  });
  expect(experiment.spec.budget).toMatchObject(budget);
  expect(differences).toContainEqual(expect.stringContaining(difference));
});

it.each([
  [
    "pytorchReplicaSpecs.Worker.template.spec.containers[0].image: differs from the Master's",
    pytorch({ Master: replica(), Worker: replica({}, { image: 'other' }) }),
  ],
  [
    'pytorchReplicaSpecs.Worker.template.spec.containers[0].env[0].value: cannot use $(RANK)',
    pytorch({ Worker: replica({ replicas: 2 }, { env: [{ name: 'OWN', value: '$(RANK)' }] }) }),
  ],
  ['pytorchReplicaSpecs: this PyTorchJob has no pod', pytorch({})],
  ['tfReplicaSpecs: this TFJob has 2 Worker', ['TFJob', { tfReplicaSpecs: { Worker: replica({ replicas: 2 }) } }]],
  ['trainer.numNodes: must be 1', trainJob({ numNodes: 2 }, 'mpi')],
  ['trainer.command: is required', trainJob({ command: undefined })],
])('refuses %s', (error, job) => {
  expect(convertJob(...job).errors).toEqual([expect.stringContaining(`${JOB}.spec.${error}`)]);
});
