import { basename, delimiter, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { HOSTS_DIR } from '../operator/local/workers.ts';
import { readClusterFile } from './driver/cluster-file.ts';
import { resourcesOf } from './driver/placement.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import { type KubeOptions, withKubeOptions } from './kube-options.ts';
import { RUNS_FOLDER } from './readers/catalog.ts';

interface Options extends KubeOptions {
  on?: string;
  dir: string;
}

export function register(program: Command): void {
  const command = program
    .command('exec')
    .description('run an unchanged Ray Tune or Optuna program, with its trials on Tunelet')
    .argument('<command...>', 'after --, such as: python3 driver.py')
    .option('--on <file>', "run the trials on the cluster, with this file's template, storage and workers")
    .option('--dir <dir>', 'where runs and downloads get their folders', RUNS_FOLDER);
  withKubeOptions(command).action(exec);
}

/** With these, Python would skip the hook and start the real Ray or Optuna. */
function refuseIsolatedPython(argv: string[]): void {
  const python = argv.findIndex((word) => /^python[\d.]*$/.test(basename(word)));
  for (const word of python < 0 ? [] : argv.slice(python + 1)) {
    if (!/^-[bBdEiIOPqsSuvx]+$/.test(word)) return;
    if (/[EIS]/.test(word)) throw new InputError(`Python's ${word} keeps Tunelet out of the program; leave it out`);
  }
}

function exec(argv: string[], { on, dir, ...kube }: Options): void {
  refuseIsolatedPython(argv);
  if (argv[0]?.endsWith('.py')) throw new InputError(`name the interpreter too: tunelet exec -- python3 ${argv[0]}`);
  const [cluster] = Object.keys(kube);
  if (cluster && !on)
    throw new InputError(`--${cluster} needs --on FILE, without which the trials run on this machine`);
  const file = on === undefined ? undefined : readClusterFile(on);
  printWarnings(file?.warnings ?? []);
  const kubeconfig = kube.kubeconfig && resolve(kube.kubeconfig);
  const settings = {
    command: [process.execPath, process.argv[1]],
    place: { ...kube, kubeconfig, on: on && resolve(on), dir: resolve(dir) },
    resources: resourcesOf(file),
  };
  const env = {
    ...process.env,
    PYTHONPATH: [join(HOSTS_DIR, 'python', 'startup'), process.env.PYTHONPATH].filter(Boolean).join(delimiter),
    TUNELET_STARTUP: 'tunelet._exec',
    TUNELET_EXEC: JSON.stringify(settings),
  };
  // The program takes this process's place, so signals and its exit code need no forwarding. `env` searches the PATH.
  process.execve?.('/usr/bin/env', ['env', '--', ...argv], env);
  throw new Error('exec is not available on this operating system');
}
