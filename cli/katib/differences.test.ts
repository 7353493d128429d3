// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how Katib writes its references
import { expect, it } from 'vitest';
import { algorithm, convert } from './fixtures/edited.ts';

const PLAIN = {
  spec: { algorithm: algorithm('random'), metricsCollectorSpec: undefined },
  rate: { feasibleSpace: { min: '0.1', max: '0.3' } },
  container: { args: ['${trialParameters.learningRate}'] },
  pod: { automountServiceAccountToken: false },
};

function differences(edits) {
  const parts = [...new Set([...Object.keys(PLAIN), ...Object.keys(edits)])];
  const conversion = convert(Object.fromEntries(parts.map((part) => [part, { ...PLAIN[part], ...edits[part] }])));
  expect(conversion.errors).toBeUndefined();
  return conversion.differences;
}

const added = (edits) => differences(edits).filter((line) => !differences({}).includes(line));
const range = (name, feasibleSpace) => ({ spec: { algorithm: algorithm(name) }, rate: { feasibleSpace } });
const script = (text) => ({ container: { command: ['sh', '-c', text] } });

it('prints only two lines for a plain experiment, and they name its metric', () => {
  expect(differences({})).toEqual([
    expect.stringContaining('Katib reads only "val-loss=0.5"'),
    expect.stringContaining('val-loss=nan fails a trial'),
  ]);
});

it.each([
  [/parameters\[0\]: rate is never used.* Put \$\{trialParameters.learningRate\} in/, { container: { args: [] } }],
  [
    /parameters\[0\]: rate is never used.* Add it to trialParameters/,
    { container: { args: [] }, trialTemplate: { trialParameters: [{ name: 'shape', reference: 'shape' }] } },
  ],
  [/parameters\[1\]: shape is never used/, { container: { env: [] } }],
  [/goal: .*the others are stopped/, { objective: { goal: 0 } }],
  [
    /random search with budget.trials 4. Each runs to its end with rate=9.* set progress/,
    { spec: { algorithm: algorithm('hyperband', { resource_name: 'rate', r_l: '9' }) } },
  ],
  [/once, after 2 values of val-loss/, { spec: { earlyStopping: algorithm('medianstop', { start_step: '2' }) } }],
  [/step: Katib's tpe rounds to multiples of 2; here the steps start at 1/, range('tpe', { min: 1, max: 9, step: 2 })],
  [/step: Katib's bayesianoptimization ignores it/, range('bayesianoptimization', { min: 1, max: 9, step: 2 })],
  [/distribution: Katib's cmaes ignores it/, range('cmaes', { min: 1, max: 9, distribution: 'logUniform' })],
  [/step: Katib's grid leaves out 0.3/, range('grid', { min: 0.1, max: 0.3, step: 0.2 })],
  [
    /maxTrialCount: runs 4 of the grid's 6 points. Katib picks them at random/,
    range('grid', { min: 1, max: 3, step: 1 }),
  ],
  [/only what the shell script's last command prints/, script('python pretrain.py && python train.py')],
  [/only rank 0's lines count/, { container: { command: ['torchrun', 'train.py'] } }],
  [/\/bin\/bash gets only the first/, { container: { command: ['/bin/bash', '-c', 'python train.py'] } }],
  [/repeats the names/, { container: { command: ['train', '${trialParameters.trialName}'] } }],
  [/activeDeadlineSeconds: .* can win/, { job: { activeDeadlineSeconds: 5 } }],
  [
    /latest value of a, not/,
    { objective: { additionalMetricNames: ['a', 'b'], metricStrategies: [{ name: 'b', value: 'latest' }] } },
  ],
  [/resumePolicy/, { spec: { resumePolicy: 'Never' } }],
  [/retain/, { trialTemplate: { retain: true } }],
  [/no API token/, { pod: { automountServiceAccountToken: undefined } }],
])('prints %s', (line, edits) => {
  expect(added(edits)).toEqual([expect.stringMatching(line)]);
});

it('prints that a goal is not only for the last value', () => {
  const objective = { goal: 0, metricStrategies: [{ name: 'val-loss', value: 'latest' }] };
  expect(added({ objective })).toContainEqual(expect.stringContaining('in Katib only the last can'));
});

it.each([
  { objective: { goal: 0 }, spec: { parallelTrialCount: 1 } },
  { spec: { resumePolicy: 'LongRunning', maxFailedTrialCount: undefined } },
  { job: { ttlSecondsAfterFinished: 0, parallelism: 1, suspend: false } },
  { trialTemplate: { successCondition: 'status.conditions.#(type=="Complete")#|#(status=="True")#' } },
  { container: { command: ['/bin/bash', '-c', '"python train.py"'] } },
  {
    shape: { feasibleSpace: { list: ['true', 'false'] } },
    container: { command: ['python3', 'train.py', '--flip=${trialParameters.shape}'] },
  },
  script('cd /app && python train.py --sep "a;b"'),
  range('tpe', { min: 0.2, max: 1, step: 0.1 }),
  range('grid', { min: 0.5, max: 1, step: 0.5 }),
  range('bayesianoptimization', { min: 1, max: 9, distribution: 'logUniform' }),
])('prints nothing more for %j', (edits) => {
  expect(added(edits)).toEqual([]);
});
