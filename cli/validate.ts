import { type Command, Option } from 'commander';
import { floatParameters } from '../operator/api/float-parameters.ts';
import { initialPoints } from '../operator/api/initial-points.ts';
import type { Values } from '../operator/api/parameter.ts';
import { schedulerKind, traitsOf } from '../operator/api/scheduler.ts';
import type { Algorithm, Spec } from '../operator/api/spec.ts';
import { validateSpec } from '../operator/api/validate.ts';
import type { Observation } from '../operator/search/contract.ts';
import { learns, pickAlgorithm, plannedTrials, suggest } from '../operator/search/index.ts';
import { configText } from '../trial-runner/runner/hosts/config.ts';
import { readExperimentFile } from './files/experiment-file.ts';
import { printWarnings } from './files/output.ts';
import { wholeNumberUpTo } from './whole-number.ts';

interface Options {
  cluster?: boolean;
  samples: number;
  output?: 'json';
}

const MAX_SAMPLES = 100;

export function register(program: Command): void {
  program
    .command('validate')
    .description('check an experiment file without a cluster, and show what it would run')
    .argument('<file>', 'the experiment file, or - for standard input')
    .option('--cluster', 'also refuse what only a cluster would refuse')
    .option('--samples <count>', 'the number of configs to show', wholeNumberUpTo(MAX_SAMPLES), 3)
    .addOption(new Option('-o, --output <format>', 'print the plan and the spec with its defaults').choices(['json']))
    .action(validate);
}

function validate(file: string, options: Options): void {
  const { experiment, warnings } = readExperimentFile(file, options.cluster ? 'cluster' : 'local');
  const { spec, metadata } = experiment;
  const algorithm = pickAlgorithm(spec);
  const trials = plannedTrials(spec, algorithm);
  const samples = sampleParameters(spec, algorithm, trials, options.samples);
  const onCluster = validateSpec(spec, 'cluster');
  const clusterErrors = onCluster.ok ? [] : onCluster.errors;
  printWarnings(warnings);
  if (options.output === 'json') {
    console.log(JSON.stringify({ experiment, algorithm, trials, samples, warnings, clusterErrors }, null, 2));
    return;
  }

  const scheduler = schedulerKind(spec.scheduler);
  const count = countText(trials, spec.budget);
  const lines = [
    `${metadata.name} is valid: ${count}, ${algorithm} search${scheduler ? `, ${scheduler} scheduler` : ''}`,
  ];
  if (spec.trainable.style) lines.push('The objective defines its parameters when it runs.');
  else if (samples.length > 0) {
    lines.push(spec.search.seed === undefined && algorithm !== 'grid' ? 'Sample configs:' : 'The first configs:');
    const floats = floatParameters(spec.parameters);
    lines.push(...samples.map((parameters) => `  ${configText({ ...spec, floats }, parameters)}`));
  }
  if (clusterErrors.length > 0) lines.push('It runs locally. A cluster would refuse it:');
  console.log([...lines, ...clusterErrors.map((error) => `  ${error}`)].join('\n'));
}

function countText(trials: number | undefined, { duration, totalIterations, gpuHours }: Spec['budget']): string {
  const totals = [totalIterations && `${totalIterations} iterations`, gpuHours && `${gpuHours} GPU hours`];
  const limits = [trials === undefined && duration, ...totals].filter(Boolean).join(' or ');
  if (trials === undefined) return `trials for ${limits}`;
  return `${trials} trial${trials === 1 ? '' : 's'}${limits && ` within ${limits}`}`;
}

/** What the search suggests before there is any result. A replay takes its parameters from another experiment. */
function sampleParameters(spec: Spec, algorithm: Algorithm, trials: number | undefined, count: number): Values[] {
  const { parameters, objectives, search, budget } = spec;
  const shared = { algorithm, parameters, objectives, trials, iterations: budget.iterations, prior: [] };
  const request = {
    ...shared,
    seed: search.seed ?? 0,
    initial: initialPoints(spec),
    scheduler: schedulerKind(spec.scheduler),
  };
  const running: Observation[] = [];
  while (!traitsOf(spec.scheduler).replays && running.length < Math.min(count, trials ?? count)) {
    const values = suggest({ ...request, number: running.length, history: learns(algorithm) ? running : [] });
    if (!values) break;
    running.push({ parameters: values, state: 'running', iteration: 0 });
  }
  return running.map((observation) => observation.parameters);
}
