import { float, type Problem, sum } from './problem.ts';

type Formula = (x: number[]) => number;

function box(dimensions: number, min: number, max: number, formula: Formula): Pick<Problem, 'parameters' | 'loss'> {
  const parameters = Array.from({ length: dimensions }, (_, i) => float(`x${i}`, min, max));
  return { parameters, loss: (values) => formula(parameters.map(({ name }) => values[name] as number)) };
}

/** Moves the optimum off the centre, by another amount in each dimension. */
function shifted(reach: number, formula: Formula): Formula {
  return (x) => formula(x.map((value, i) => value - reach * Math.sin(1 + 2.4 * i)));
}

const branin: Formula = ([u = 0, v = 0]) => {
  const [x, y] = [15 * u - 5, 15 * v];
  const valley = y - (5.1 * x * x) / (4 * Math.PI ** 2) + (5 * x) / Math.PI - 6;
  return valley ** 2 + 10 * (1 - 1 / (8 * Math.PI)) * Math.cos(x) + 10;
};

function hartmann(widths: number[][], centres: number[][]): Formula {
  const well = (x: number[], k: number): number =>
    Math.exp(-sum((widths[k] ?? []).map((width, i) => width * (Number(x[i]) - Number(centres[k]?.[i]) / 1e4) ** 2)));
  return (x) => -sum([1, 1.2, 3, 3.2].map((depth, k) => depth * well(x, k)));
}

const hartmann3 = hartmann(
  [
    [3, 10, 30],
    [0.1, 10, 35],
    [3, 10, 30],
    [0.1, 10, 35],
  ],
  [
    [3689, 1170, 2673],
    [4699, 4387, 7470],
    [1091, 8732, 5547],
    [381, 5743, 8828],
  ],
);

const hartmann6 = hartmann(
  [
    [10, 3, 17, 3.5, 1.7, 8],
    [0.05, 10, 17, 0.1, 8, 14],
    [3, 3.5, 1.7, 10, 17, 8],
    [17, 8, 0.05, 10, 0.1, 14],
  ],
  [
    [1312, 1696, 5569, 124, 8283, 5886],
    [2329, 4135, 8307, 3736, 1004, 9991],
    [2348, 1451, 3522, 2883, 3047, 6650],
    [4047, 8828, 8732, 5743, 1091, 381],
  ],
);

const rosenbrock: Formula = (x) =>
  sum(x.slice(1).map((next, i) => 100 * (next - Number(x[i]) ** 2) ** 2 + (1 - Number(x[i])) ** 2));

const ackley: Formula = (x) =>
  20 +
  Math.E -
  20 * Math.exp(-0.2 * Math.sqrt(sum(x.map((v) => v * v)) / x.length)) -
  Math.exp(sum(x.map((v) => Math.cos(2 * Math.PI * v))) / x.length);

const styblinskiTang: Formula = (x) => sum(x.map((v) => (v ** 4 - 16 * v * v + 5 * v) / 2 + 39.166166));

const levy: Formula = (x) => {
  const w = x.map((v) => 1 + v / 4);
  const last = Number(w.at(-1));
  return (
    Math.sin(Math.PI * Number(w[0])) ** 2 +
    sum(w.slice(0, -1).map((v) => (v - 1) ** 2 * (1 + 10 * Math.sin(Math.PI * v + 1) ** 2))) +
    (last - 1) ** 2 * (1 + Math.sin(2 * Math.PI * last) ** 2)
  );
};

/** Schwefel's problem 1.2: a bowl whose axes are not the parameters'. */
const schwefel: Formula = (x) => sum(x.map((_, i) => sum(x.slice(0, i + 1)) ** 2));

const rastrigin: Formula = (x) => sum(x.map((v) => 10 + v * v - 10 * Math.cos(2 * Math.PI * v)));

const michalewicz: Formula = (x) => -sum(x.map((v, i) => Math.sin(v) * Math.sin(((i + 1) * v * v) / Math.PI) ** 20));

const griewank: Formula = (x) =>
  1 + sum(x.map((v) => (v * v) / 4000)) - x.reduce((product, v, i) => product * Math.cos(v / Math.sqrt(i + 1)), 1);

const dixonPrice: Formula = (x) =>
  sum(x.map((v, i) => (i === 0 ? (v - 1) ** 2 : (i + 1) * (2 * v * v - Number(x[i - 1])) ** 2)));

export const STANDARD: Problem[] = [
  { name: 'Branin 2', ...box(2, 0, 1, branin), minimum: 0.397887, floor: 0.01 },
  { name: 'Hartmann 6', ...box(6, 0, 1, hartmann6), minimum: -3.32237, floor: 0.01 },
  { name: 'Rosenbrock 4', ...box(4, -2, 2, shifted(0.6, rosenbrock)), minimum: 0, floor: 0.1 },
  { name: 'Ackley 5', ...box(5, -15, 15, shifted(8, ackley)), minimum: 0, floor: 0.1 },
  { name: 'Styblinski-Tang 4', ...box(4, -5, 5, shifted(1, styblinskiTang)), minimum: 0, floor: 0.5 },
  { name: 'Noisy Hartmann 3 in 8', ...box(8, 0, 1, hartmann3), minimum: -3.86278, floor: 0.03, noise: 0.1 },
  { name: 'Levy 6', ...box(6, -10, 10, shifted(5, levy)), minimum: 0, floor: 0.1 },
  { name: 'Schwefel 10', ...box(10, -5, 5, shifted(3, schwefel)), minimum: 0, floor: 0.1 },
  { name: 'Rastrigin 4', ...box(4, -5.12, 5.12, shifted(2.5, rastrigin)), minimum: 0, floor: 0.5 },
  { name: 'Michalewicz 5', ...box(5, 0, Math.PI, michalewicz), minimum: -4.687658, floor: 0.05 },
  { name: 'Griewank 5', ...box(5, -600, 600, shifted(300, griewank)), minimum: 0, floor: 0.1, heldOut: true },
  { name: 'Dixon-Price 5', ...box(5, -10, 10, shifted(4, dixonPrice)), minimum: 0, floor: 0.1, heldOut: true },
];
