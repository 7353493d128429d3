import type { SpecInput } from '../../../operator/api/spec.ts';
import { range } from '../../../operator/search/numerics/select.ts';
import { mean } from '../../../operator/search/numerics/statistics.ts';
import { seeded, shuffled } from '../../../operator/search/random-source.ts';
import { replay } from './real/replay.ts';
import { printTable } from './table.ts';

const CONFIGURATIONS = 20;
/** Between the true losses of two neighbours in the ranking. The noise of one run has a standard deviation of 1. */
const GAP = 0.5;

export interface Verdicts {
  /** The share of the experiments whose winner is the true best, and of those with a wrong one and no warning. */
  right: number;
  silentlyWrong: number;
  /** How much better the reported loss is than the winner's true one. */
  optimism: number;
}

/** Runs the real engine on a grid of configurations with known losses. */
export async function verdictsOf(experiments: number, confirm?: SpecInput['confirm']): Promise<Verdicts> {
  const all = [];
  for (const seed of range(0, experiments)) {
    const random = seeded('confirm', seed);
    const { status } = await replay(
      {
        name: 'noisy',
        parameters: [{ name: 'rank', choice: shuffled(range(0, CONFIGURATIONS), random) }],
        iterations: 1,
        run: async ({ rank }) => ({ values: [GAP * Number(rank) + random.normal()], seconds: [1] }),
      },
      { spec: { confirm } },
    );
    const rank = Number(status?.best?.parameters.rank);
    const isWarned = status?.warnings?.some(({ reason }) => reason === 'WinnerUnclear');
    all.push({ rank, isWarned, reported: Number(status?.best?.mean ?? status?.best?.value) });
  }
  return {
    right: mean(all.map(({ rank }) => Number(rank === 0))),
    silentlyWrong: mean(all.map(({ rank, isWarned }) => Number(rank > 0 && !isWarned))),
    optimism: mean(all.map(({ rank, reported }) => GAP * rank - reported)),
  };
}

export async function benchConfirm(experiments = 1000): Promise<void> {
  const rows: string[][] = [];
  for (const confirm of [undefined, { top: 3, seeds: 3 }, { top: 5, seeds: 5 }, { top: 5, seeds: 10 }]) {
    const { right, silentlyWrong, optimism } = await verdictsOf(experiments, confirm);
    const shares = [right, silentlyWrong].map((share) => `${(100 * share).toFixed(1)}%`);
    rows.push([confirm ? `top ${confirm.top}, seeds ${confirm.seeds}` : 'none', ...shares, optimism.toFixed(2)]);
  }
  printTable(
    `${experiments} noisy experiments`,
    ['confirm', 'True best wins', 'Another wins, with no warning', 'Optimism'],
    rows,
  );
}
