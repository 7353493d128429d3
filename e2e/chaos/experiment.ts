import { copyFileSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Experiment } from '../../operator/api/experiment.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import type { Exploit, Trial } from '../../operator/api/trial.ts';
import { run } from '../../scripts/process.ts';
import { trialDir } from '../../trial-runner/protocol/layout.ts';
import type { Scenario } from '../cluster/scenario.ts';
import { StopWaiting } from '../cluster/until.ts';
import { CLI, type ResultLine, resultsOf } from '../local/harness.ts';

export const NAME = 'chaos';
export const INTERVAL = 8;
/** One less than the node has GPUs, which leaves room for a frozen pod's successor. */
export const POPULATION = 3;
/** The volume is a tmpfs, so that a fault can fill it. */
export const VOLUME_SIZE = '64m';
export const REUSE_MODES = ['Never', 'Pod', 'Process'] as const;
export type Reuse = (typeof REUSE_MODES)[number];

const TRAINABLE = 'trainable.mjs';
const END_FILE = 'last-iteration';

export interface Finished {
  experiment: Experiment;
  trials: Trial[];
}

/** The experiment that the faults are aimed at. */
export class ChaosExperiment {
  readonly s: Scenario;
  /** For each trial, by the attempt that each started. A Trial keeps only its latest 32, so they are collected during the run. */
  readonly exploits = Array.from({ length: POPULATION }, () => new Map<number, Exploit>());
  /** The experiment's folder, as this machine sees it. */
  root = '';
  readonly #home = mkdtempSync(join(tmpdir(), 'tunelet-chaos-'));
  readonly #file = join(this.#home, 'experiment.yaml');
  readonly #collector = setInterval(() => this.trials().catch(() => {}), 5000).unref();

  constructor(s: Scenario) {
    this.s = s;
  }

  async start(seed: number, reuse: Reuse): Promise<void> {
    const { s } = this;
    const source = join(import.meta.dirname, TRAINABLE);
    const spec = {
      trainable: { node: `./${TRAINABLE}` },
      code: await s.code({ [TRAINABLE]: readFileSync(source, 'utf8') }),
      objectives: [{ metric: 'score', mode: 'max' }],
      config: { stepMs: 300, interval: INTERVAL, endFile: END_FILE },
      parameters: [{ name: 'rate', float: { min: 0, max: 1 } }],
      search: { algorithm: 'random', seed },
      scheduler: { pbt: { interval: INTERVAL, synchronous: true } },
      budget: { trials: POPULATION, iterations: 1_000_000, retries: 100 },
      checkpoints: { every: 3, keep: 2 },
      storage: { claimName: s.claim },
      workers: { reuse },
      template: s.template({ gpus: 1 }),
    };
    copyFileSync(source, join(this.#home, TRAINABLE));
    writeFileSync(
      this.#file,
      stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: NAME }, spec }),
    );
    await s.kubectl('apply', `--filename=${this.#file}`);
    const directory = await s.until(
      'the experiment to start',
      async () => (await s.experiment(NAME)).status?.directory,
    );
    this.root = s.volumePath(directory);
  }

  /** Waits, as `until` does, but not for an experiment that has ended. */
  until<T>(what: string, probe: (trials: Trial[]) => T | Promise<T>) {
    return this.s.until(what, async () => {
      const trials = await this.trials();
      const ended = trials.find(({ status }) => status?.completionTime);
      if (!ended) return probe(trials);
      const { phase, reason, message } = ended.status ?? {};
      throw new StopWaiting(
        `While waiting for ${what}, ${ended.metadata.name} ended as ${phase}. ${reason}: ${message}`,
      );
    });
  }

  async trials(): Promise<Trial[]> {
    const trials = await this.s.trials(NAME);
    for (const { spec, status } of trials) {
      for (const exploit of status?.exploits ?? []) this.exploits[spec.number]?.set(exploit.attempt, exploit);
    }
    return trials;
  }

  async edit(spec: object): Promise<void> {
    await this.s.kubectl('patch', 'experiment', NAME, '--type=merge', `--patch=${JSON.stringify({ spec })}`);
  }

  results(trial: number): ResultLine[] {
    return existsSync(trialDir(this.root, trial)) ? resultsOf(this.root, trial) : [];
  }

  /** Lets it end, far enough ahead that no trial can be past that iteration already. */
  async finish(): Promise<Finished> {
    const reached = this.exploits.map((_, trial) =>
      this.results(trial).reduce((most, { iteration }) => Math.max(most, iteration), 0),
    );
    const last = (Math.floor(Math.max(...reached) / INTERVAL) + 2.5) * INTERVAL;
    writeFileSync(join(this.#home, END_FILE), `${last}`);
    // A step must never read half of it.
    const path = join(this.s.volumePath(), END_FILE);
    writeFileSync(`${path}.new`, `${last}`);
    renameSync(`${path}.new`, path);
    const experiment = await this.s.waitFor(NAME, 'Complete');
    return { experiment, trials: await this.trials() };
  }

  /** The same file under `tunelet run`, to the same last iteration, with no faults. */
  async undisturbed(): Promise<Finished> {
    const output = await run([
      process.execPath,
      CLI,
      'run',
      this.#file,
      '--dir',
      join(this.#home, 'run'),
      '-o',
      'json',
    ]);
    const [experiment, ...trials] = JSON.parse(output).items;
    return { experiment, trials };
  }

  close(): void {
    clearInterval(this.#collector);
    rmSync(this.#home, { recursive: true, force: true });
  }
}
