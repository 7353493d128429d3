import { standardized } from '../../../../operator/search/numerics/statistics.ts';
import { seeded, shuffled } from '../../../../operator/search/random-source.ts';

export interface Example {
  x: Float64Array;
  y: number;
}

export interface Table {
  features: number[][];
  targets: number[];
}

export interface Split {
  training: Example[];
  validation: Example[];
}

/** Standardises each feature, and splits the rows in a fixed random order. */
export function split({ features, targets }: Table, training: number, validation: number): Split {
  const columns = (features[0] as number[]).map((_, j) => standardized(features.map((row) => row[j] as number)));
  const examples = targets.map((y, i) => ({ x: Float64Array.from(columns, (column) => column[i] as number), y }));
  const dealt = shuffled(examples, seeded('split'));
  return { training: dealt.slice(0, training), validation: dealt.slice(training, training + validation) };
}
