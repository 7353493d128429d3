// `npm run chaos`: runs synchronous PBT on a test cluster through faults, and checks that they changed nothing.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { reportFailure, say } from '../../scripts/process.ts';
import { diagnose } from '../cluster/diagnostics.ts';
import { acquireCluster } from '../cluster/life-cycle.ts';
import { deploy } from '../cluster/release.ts';
import { Scenario } from '../cluster/scenario.ts';
import { type ChaosResult, problemsOf, retriesOf } from './checks.ts';
import { REUSE_MODES, VOLUME_SIZE } from './experiment.ts';
import { type ChaosOptions, runChaos } from './run.ts';

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number of up to 9 digits.');
  return Number(text);
}

function summary(result: ChaosResult): string {
  const { hits, trials, exploits, results, kills } = result;
  const attempts = trials.reduce((sum, { spec }) => sum + spec.attempt + 1, 0);
  return (
    `${hits.length} faults hit ${trials.length} trials of ${trials[0]?.status?.iteration} iterations, with ` +
    `${exploits.flat().length} exploits, ${attempts} attempts and ${results.flat().length} results. ` +
    `${kills} possible crashes used ${retriesOf(result)} retries.`
  );
}

async function runAndCheck(options: ChaosOptions): Promise<void> {
  const s = await Scenario.open({ volumeSize: VOLUME_SIZE });
  const flags = `--seed ${options.seed} --faults ${options.faults} --reuse ${options.reuse}`;
  try {
    say(`Running with ${flags}`);
    const result = await runChaos(s, { ...options, log: console.log });
    console.log(summary(result));
    const problems = problemsOf(result);
    if (problems.length > 0) throw new Error(problems.join('\n'));
    console.log('The lineage is unbroken, no result is missing, and the results equal those of an undisturbed run.');
  } catch (cause) {
    console.error(await diagnose(s.cluster, s.namespace));
    throw new Error(`The run with ${flags} failed:`, { cause });
  } finally {
    await s.close();
  }
}

await new Command('npm run chaos --')
  .option('--faults <count>', 'how many faults must hit', wholeNumber, 48)
  .option('--seed <number>', 'fixes the search and the order of the faults (default: a new one)', wholeNumber)
  .addOption(new Option('--reuse <mode>', 'the value of workers.reuse').choices(REUSE_MODES).default('Never'))
  .action(async ({ seed = randomInt(1e6), faults, reuse }) => {
    const { cluster, release } = await acquireCluster();
    try {
      if (process.env.TUNELET_DEPLOY !== 'false') await deploy(cluster);
      await runAndCheck({ seed, faults, reuse });
    } finally {
      await release();
    }
  })
  .parseAsync()
  .catch(reportFailure);
