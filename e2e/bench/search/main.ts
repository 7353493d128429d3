import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { ROOT } from '../../../scripts/paths.ts';
import { run } from '../../../scripts/process.ts';
import { benchConfirm } from './confirm.ts';
import { benchGuard } from './guard.ts';
import { benchPopulation } from './population/compare.ts';
import { benchReal, type RealOptions, TASK_SETS } from './real/compare.ts';
import { benchScale } from './scale.ts';
import { benchSpeed } from './speed.ts';

/** These measure the built package. */
const BUILT = ['population', 'speed', 'scale'];
const WITHOUT_DATA = ['guard', 'confirm', ...BUILT];

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

await new Command('bench:search')
  .description('Measures the search and the schedulers beside Optuna and Ray Tune, and the cost of a decision.')
  .addArgument(new Argument('[parts...]', 'what to measure').choices(['real', ...WITHOUT_DATA]).default(WITHOUT_DATA))
  .option('--data <folder>', 'the public records, for `real`')
  .addOption(new Option('--tasks <set>', 'which of them').choices(Object.keys(TASK_SETS)).default('development'))
  .option('--seeds <count>', 'for each task and search', count, 10)
  .option('--gp-seeds <count>', "for Optuna's GPSampler, which is slow", count, 5)
  .action(async (parts: string[], options: RealOptions, command: Command) => {
    if (parts.includes('real') && !options.data)
      command.error('real needs --data FOLDER. docs/search-benchmark.md says where to get the data.');
    if (parts.includes('real')) await benchReal(options).catch((error: Error) => command.error(error.message));
    if (parts.includes('guard')) await benchGuard(options.seeds);
    if (parts.includes('confirm')) await benchConfirm();
    if (parts.some((part) => BUILT.includes(part))) await run([process.execPath, join(ROOT, 'scripts/build.ts')]);
    if (parts.includes('population')) await benchPopulation(options.seeds);
    if (parts.includes('speed')) await benchSpeed();
    if (parts.includes('scale')) await benchScale();
  })
  .parseAsync();
