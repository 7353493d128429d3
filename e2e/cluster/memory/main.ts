// `npm run bench:memory`: the built operator's peak memory while it takes over a large experiment. Linux only.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { ROOT } from '../../../scripts/paths.ts';
import { reportFailure, run } from '../../../scripts/process.ts';
import { serveExperiments } from './api-server.ts';
import { experimentWith } from './objects.ts';

const LIMIT_MIB = 1024;
const TICKS_PER_SECOND = 100;

interface Options {
  trials: number;
  warmStart: number;
  algorithm: string;
  operator: string;
}

function kubeconfigFor(port: number): string {
  return JSON.stringify({
    clusters: [{ name: 'bench', cluster: { server: `http://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'bench', user: {} }],
    contexts: [{ name: 'bench', context: { cluster: 'bench', user: 'bench' } }],
    'current-context': 'bench',
  });
}

async function usageOf(pid: number | undefined): Promise<{ peakMiB: number; cpuSeconds: number }> {
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1]);
  const [user, system] = (await readFile(`/proc/${pid}/stat`, 'utf8')).split(') ')[1]?.split(' ').slice(11) ?? [];
  return { peakMiB: Math.round(peakKiB / 1024), cpuSeconds: (Number(user) + Number(system)) / TICKS_PER_SECOND };
}

/** Runs the operator until it has loaded every trial, got the next suggestion and created that trial's pod. */
async function measure({ trials, warmStart, algorithm, operator }: Options): Promise<void> {
  await run([process.execPath, join(ROOT, 'scripts/build.ts')]);
  const search = { algorithm, warmStart: warmStart > 0 ? ['source'] : undefined };
  const done = Promise.withResolvers<void>();
  const server = await serveExperiments(
    experimentWith('run', trials - 1, search),
    experimentWith('source', Math.max(0, warmStart - 1), {}),
    done.resolve,
  );
  const folder = await mkdtemp(join(tmpdir(), 'tunelet-memory-'));
  const KUBECONFIG = join(folder, 'kubeconfig');
  await writeFile(KUBECONFIG, kubeconfigFor((server.address() as AddressInfo).port));
  const settings = { TUNELET_NAMESPACE: 'system', TUNELET_POD_NAME: 'bench', TUNELET_SIDECAR_IMAGE: 'sidecar' };
  const env = { ...settings, KUBECONFIG, TUNELET_LOG_LEVEL: 'warn' };
  const child = spawn(process.execPath, [operator], { env, stdio: 'inherit' });
  const exited = once(child, 'exit').then(([code, signal]) =>
    done.reject(new Error(`The operator exited: ${code ?? signal}`)),
  );
  try {
    await done.promise;
    const { peakMiB, cpuSeconds } = await usageOf(child.pid);
    console.log(`${trials} trials, ${algorithm}, warm start from ${warmStart}: ${peakMiB} MiB, ${cpuSeconds} s of CPU`);
    if (!(peakMiB < LIMIT_MIB)) throw new Error(`That is not under the limit of ${LIMIT_MIB} MiB`);
  } finally {
    child.kill('SIGKILL');
    await exited;
    server.close().closeAllConnections();
    await rm(folder, { recursive: true });
  }
}

await new Command('npm run bench:memory --')
  .option('--trials <count>', 'the trials of the experiment', Number, 100_000)
  .option('--warm-start <count>', 'the trials of an experiment to warm-start from', Number, 0)
  .option('--algorithm <name>', 'the search algorithm', 'auto')
  .option('--operator <file>', 'another build to measure', join(ROOT, 'dist/operator.js'))
  .action(measure)
  .parseAsync()
  .catch(reportFailure);
