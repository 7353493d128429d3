import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { ROOT } from '../../../scripts/paths.ts';
import { run } from '../../../scripts/process.ts';
import { benchSchedulers } from './fashion/schedulers.ts';
import { benchQuality, type Seeds } from './quality.ts';
import { benchScale } from './scale.ts';
import { benchSpeed } from './speed.ts';

const PARTS = ['quality', 'schedulers', 'speed', 'scale'];

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

await new Command('bench:search')
  .description('Measures the searches beside Optuna, the schedulers on Fashion-MNIST, and the cost of a suggestion.')
  .addArgument(new Argument('[parts...]', 'what to measure').choices(PARTS).default(PARTS))
  .option('--seeds <count>', 'for each problem and search', count, 15)
  .option('--gp-seeds <count>', "for Optuna's GPSampler, which takes minutes a seed", count, 15)
  .option('--scheduler-seeds <count>', 'on Fashion-MNIST', count, 5)
  .action(async (parts: string[], options: Seeds & { schedulerSeeds: number }) => {
    if (parts.includes('quality')) await benchQuality(options);
    // The other parts measure the built package.
    if (parts.some((part) => part !== 'quality')) await run([process.execPath, join(ROOT, 'scripts/build.ts')]);
    if (parts.includes('schedulers')) await benchSchedulers(options.schedulerSeeds);
    if (parts.includes('speed')) await benchSpeed();
    if (parts.includes('scale')) await benchScale();
  })
  .parseAsync();
