// `npm test [-- PART...]`: every check of the project. It installs what they need, and names all that it could not run.
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Argument, Command } from 'commander';
import type { Cluster } from '../e2e/cluster/cluster.ts';
import { image } from '../e2e/cluster/images.ts';
import { acquireCluster, NoCluster } from '../e2e/cluster/life-cycle.ts';
import { deploy } from '../e2e/cluster/release.ts';
import { ROOT, TOOLS } from './paths.ts';
import { attempt, reportFailure, say } from './process.ts';
import { Tally } from './tally.ts';
import { setUpTensorFlow } from './tensorflow.ts';

const PARTS = ['lint', 'unit', 'local', 'cluster'];
const REPORTS = join(TOOLS, 'test-reports');

const command = new Command('npm test --')
  .addArgument(new Argument('[parts...]').choices(PARTS).default(PARTS))
  .option('--no-skips', 'fail when anything cannot run on this machine')
  .parse();
const parts: string[] = command.processedArgs[0];
const tally = new Tally();

// The cluster would outlive this process, so a signal only ends the programs, and the clean-up still runs.
const interrupt = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());

const script = (name: string, ...args: string[]): string[] => [process.execPath, `scripts/${name}.ts`, ...args];

async function execute(label: string, argv: string[], env?: Record<string, string>): Promise<number> {
  if (interrupt.signal.aborted) return 130;
  const start = Date.now();
  const { code } = await attempt(argv, { cwd: ROOT, env, label, signal: interrupt.signal });
  say(`${label} ${code === 0 ? 'is done' : `exited with ${code}`} after ${Math.round((Date.now() - start) / 1000)} s`);
  return code;
}

async function step(label: string, argv: string[]): Promise<boolean> {
  const succeeded = (await execute(label, argv)) === 0;
  if (!succeeded) tally.failures.push(label);
  return succeeded;
}

async function vitest(project: string, flags: string[], env?: Record<string, string>): Promise<void> {
  const file = join(REPORTS, `${project}.json`);
  await rm(file, { force: true });
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${file}`];
  const argv = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', `--project=${project}`];
  // The cluster's path is the longest, so the other tests yield the processor to it.
  const priority = project === 'unit' || project === 'local' ? ['nice', '-n', '5'] : [];
  const code = await execute(project, [...priority, ...argv, ...reporters, ...flags], env);
  tally.addVitest(project, code, await readFile(file, 'utf8').then(JSON.parse, () => undefined));
}

async function lint(): Promise<void> {
  await step('lint', ['npm', 'run', '--silent', 'lint']);
  await step('generated files', script('generate', '--check'));
  await step('Python lint', script('python-tools', 'check'));
}

async function installPython(): Promise<void> {
  for (const name of ['oldest', 'science', 'keras', 'ray', 'optuna', 'wandb'])
    await step(`Python ${name}`, script('python-tools', 'path', name));
}

async function installTensorFlow(): Promise<void> {
  if (await setUpTensorFlow()) await step('Fashion-MNIST', script('tensorflow'));
  else tally.skips.push('native TensorFlow: it could not be set up, so training ran on a slower backend');
}

async function onThisMachine(installed: Promise<unknown>): Promise<void> {
  if (parts.includes('lint')) await lint();
  await installed;
  // Tests spend part of their time waiting, so a third file keeps two cores busy.
  for (const project of ['unit', 'local']) if (parts.includes(project)) await vitest(project, ['--maxWorkers=3']);
}

/** Built here, a first build does not count against the time limit of the scenario that needs it. */
async function buildImages(cluster: Cluster): Promise<void> {
  for (const name of ['python', 'bare', 'fashion-mnist'] as const) {
    interrupt.signal.throwIfAborted();
    say(`Building the ${name} image`);
    await image(cluster, name);
  }
}

async function onCluster(installed: Promise<unknown>): Promise<void> {
  const { cluster, release } = await acquireCluster();
  try {
    await deploy(cluster);
    const deployed = { TUNELET_DEPLOY: 'false' };
    // The disruptive scenarios mostly wait, and need none of the slow images.
    const [built] = await Promise.allSettled([buildImages(cluster), vitest('disruptive', [], deployed)]);
    // An image cannot be loaded into a node that one of them has killed. Its build is cached by now.
    if (built.status === 'rejected') await buildImages(cluster);
    await installed;
    await vitest('cluster', ['--maxWorkers=3'], deployed);
  } finally {
    await release();
  }
}

function recordClusterError(error: unknown): void {
  if (error instanceof NoCluster) tally.skips.push(`ALL CLUSTER SCENARIOS: ${error.message}`);
  else {
    reportFailure(error);
    tally.failures.push('cluster: its set-up or clean-up');
  }
}

await mkdir(REPORTS, { recursive: true });
if (await step('build', script('build'))) {
  // Installs and scenarios mostly wait, for downloads and for pods, so the other checks run beside them.
  const installed = Promise.all([
    (parts.includes('unit') || parts.includes('local')) && installPython(),
    parts.some((part) => part !== 'lint') && installTensorFlow(),
  ]);
  await Promise.all([
    onThisMachine(installed),
    parts.includes('cluster') && onCluster(installed).catch(recordClusterError),
  ]);
}
console.log(`\n${tally.summary()}`);
process.exitCode = tally.succeeded(command.opts().skips) ? 0 : 1;
