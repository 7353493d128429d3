import { accuracy, f1, mcc, mean, prAuc, precision, recall, rocAuc, spearman } from '../statistics.ts';
import type { Task } from './losses.ts';
import { Registry } from './registry.ts';

/** One array for each example: its targets, and the model's raw outputs. */
export interface Predictions {
  targets: number[][];
  outputs: number[][];
}

export type Metric = (predictions: Predictions) => number;
type Compare = (targets: number[], values: number[]) => number;

const column = (rows: number[][], index: number): number[] => rows.map((row) => row[index] as number);
const argMax = (row: number[]): number =>
  row.reduce((best, value, at) => (value > (row[best] as number) ? at : best), 0);

function softmax(logits: number[]): number[] {
  const top = logits[argMax(logits)] as number;
  const powers = logits.map((logit) => Math.exp(logit - top));
  const sum = powers.reduce((a, b) => a + b);
  return powers.map((power) => power / sum);
}

function meanOverOutputs({ targets, outputs }: Predictions, compare: Compare): number {
  return mean((outputs[0] ?? []).map((_, index) => compare(column(targets, index), column(outputs, index))));
}

/** Each class against the rest. */
function asBinary({ targets, outputs }: Predictions): Predictions {
  const oneHot = outputs.map((row, example) => row.map((_, label) => Number(targets[example]?.[0] === label)));
  return { targets: oneHot, outputs: outputs.map(softmax) };
}

function requireClasses(name: string, task: Task): void {
  if (task === 'regression') throw new Error(`config.metrics: ${name} needs classes, but the loss is for regression`);
}

export const metrics = new Registry<Metric, [task: Task]>('config.metrics');

for (const [name, score] of Object.entries({ accuracy, mcc, f1, precision, recall })) {
  metrics.add(name, (_, task) => {
    requireClasses(name, task);
    if (task === 'multiclass') return ({ targets, outputs }) => score(column(targets, 0), outputs.map(argMax), 'macro');
    const decide = (logit: number): number => Number(logit > 0);
    return (predictions) => meanOverOutputs(predictions, (labels, logits) => score(labels, logits.map(decide)));
  });
}

// These depend only on order, so logits serve as well as probabilities, and do not round into false ties.
for (const [name, score] of Object.entries({ rocAuc, prAuc, spearman })) {
  metrics.add(name, (_, task) => {
    if (name !== 'spearman') requireClasses(name, task);
    return (predictions) => meanOverOutputs(task === 'multiclass' ? asBinary(predictions) : predictions, score);
  });
}
