import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Values } from '../../../operator/api/parameter.ts';
import { type SpecInput, specSchema } from '../../../operator/api/spec.ts';
import { runnerSettings } from '../../../operator/engine/runner-settings.ts';
import { HOSTS_DIR } from '../../../operator/local/workers.ts';
import { logDir, sharedDir } from '../../../trial-runner/protocol/layout.ts';
import type { HostAnswer, Spawner } from '../../../trial-runner/runner/contract.ts';
import { flatten } from '../../../trial-runner/runner/flatten.ts';
import { configText, HostFactory } from '../../../trial-runner/runner/hosts/index.ts';
import type { Result } from '../metrics/clock.ts';

export interface TrialRequest {
  spec: SpecInput;
  values: Values;
  /** An empty folder. */
  root: string;
  spawn: Spawner;
  /** Ends the trial early. */
  signal?: AbortSignal;
  maxResults: number;
}

export interface TrialRun {
  results: Result[];
  /** What the runner said about reading them. */
  warnings: string[];
  /** Whether it ended by itself, and not at a limit. */
  hasEnded: boolean;
  /** How it failed, if it did. */
  failure?: string;
}

export const trialFolder = (root: string): string => logDir(root, 0);

function failureOf(answer: HostAnswer): string | undefined {
  if (answer.type === 'failed') return `failed: ${answer.message}`;
  if (answer.type !== 'exited') return undefined;
  const { code, signal, error } = answer.exit;
  return error ? `could not be started (${error})` : signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

/** Runs one trial on the runner's own hosts, so its results are those that an experiment would get. */
export async function runTrial({ spec, values, root, spawn, signal, maxResults }: TrialRequest): Promise<TrialRun> {
  const experiment = { name: 'try', namespace: 'default', uid: 'try' };
  const settings = runnerSettings(specSchema.parse(spec), { experiment, root, durable: false });
  const context = { trialId: 'try-0', seed: 0, logDir: trialFolder(root), sharedDir: sharedDir(root) };
  for (const folder of [context.logDir, context.sharedDir]) mkdirSync(folder, { recursive: true });
  // A real trial's folder is not empty either, which some scripts refuse.
  writeFileSync(join(context.logDir, '.tunelet'), '');
  const env = {
    TUNELET_EXPERIMENT: experiment.name,
    TUNELET_TRIAL_ID: context.trialId,
    TUNELET_SEED: '0',
    TUNELET_LOG_DIR: context.logDir,
    TUNELET_SHARED_DIR: context.sharedDir,
  };
  const warnings: string[] = [];
  const hosts = new HostFactory(
    { spawn, hostsDir: HOSTS_DIR, runDir: join(root, 'run') },
    ({ message }) => void warnings.push(message),
  );
  const host = hosts.start(settings, env, {});
  const stop = (): void => host.kill();
  signal?.addEventListener('abort', stop);
  try {
    const results: Result[] = [];
    let answer = await host.ready;
    if (answer.type === 'loaded')
      answer = await host.call({ type: 'start', config: configText(settings, values), context, env, defaults: {} });
    while ((answer.type === 'ok' || (answer.type === 'result' && !answer.done)) && results.length < maxResults) {
      answer = await host.call({ type: 'step' });
      if (answer.type === 'result') results.push(flatten(answer.metrics));
    }
    const hasEnded = !signal?.aborted && results.length < maxResults;
    return { results, warnings, hasEnded, failure: hasEnded ? failureOf(answer) : undefined };
  } finally {
    signal?.removeEventListener('abort', stop);
    await hosts.close();
  }
}
