import { seeded } from '../../../../operator/search/random-source.ts';
import { type Boosting, boosting } from '../models/boosting.ts';
import { type Example, type Split, split, type Table } from '../models/dataset.ts';
import { type KernelRidge, kernelRidge } from '../models/kernel-ridge.ts';
import { Network, type TrainingSettings } from '../models/network.ts';
import { float, int, type Problem, when } from './problem.ts';

function networkProblem(name: string, { training, validation }: Split, floor: number): Problem {
  return {
    name,
    parameters: [
      float('rate', 1e-4, 10, 'log'),
      float('momentum', 0, 0.99),
      float('decay', 1e-6, 0.1, 'log'),
      float('dropout', 0, 0.7),
      float('initialScale', 0.01, 10, 'log'),
      int('units', 4, 32, 'log'),
      { name: 'batch', choice: [8, 16, 32, 64] },
    ],
    loss(values) {
      const settings = values as unknown as TrainingSettings & { units: number; initialScale: number };
      const random = seeded('network');
      const network = new Network((training[0] as Example).x.length, settings.units, settings.initialScale, random);
      for (let epoch = 0; epoch < 3; epoch++) network.train(training, settings, random);
      return network.evaluate(validation).loss;
    },
    floor,
  };
}

function boostingProblem(name: string, data: Split, floor: number): Problem {
  const validationError = boosting(data);
  return {
    name,
    parameters: [
      int('trees', 5, 40, 'log'),
      float('rate', 0.005, 1, 'log'),
      int('depth', 1, 5),
      int('leaf', 1, 60, 'log'),
      float('penalty', 0.01, 100, 'log'),
      float('rows', 0.2, 1),
      float('columns', 0.2, 1),
    ],
    loss: (values) => validationError(values as unknown as Boosting),
    floor,
  };
}

function kernelProblem(name: string, data: Split, floor: number): Problem {
  return {
    name,
    parameters: [
      { name: 'kernel', choice: ['radial', 'laplace', 'polynomial'] },
      float('penalty', 1e-5, 1000, 'log'),
      float('gamma', 1e-5, 10, 'log'),
      int('features', 1, (data.training[0] as Example).x.length),
      when('kernel', ['polynomial'], int('degree', 1, 4)),
      when('kernel', ['polynomial'], float('offset', 0, 4)),
    ],
    loss: (values) => kernelRidge(data, values as unknown as KernelRidge),
    floor,
  };
}

/** Real models on the data sets that scikit-learn ships. A fit takes some milliseconds. */
export async function smallModels(load: (name: string) => Promise<Table>): Promise<Problem[]> {
  return [
    networkProblem('Network on digits', split(await load('digits'), 400, 400), 0.01),
    boostingProblem('Boosting on diabetes', split(await load('diabetes'), 250, 192), 0.1),
    boostingProblem('Boosting on breast cancer', split(await load('breast_cancer'), 250, 319), 0.001),
    networkProblem('Network on breast cancer', split(await load('breast_cancer'), 250, 319), 0.002),
    kernelProblem('Kernel ridge on diabetes', split(await load('diabetes'), 120, 200), 0.1),
    boostingProblem('Boosting on wine', split(await load('wine'), 90, 88), 0.001),
    networkProblem('Network on wine', split(await load('wine'), 90, 88), 0.002),
  ];
}
