import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Random, seeded, shuffled } from '../../operator/search/random-source.ts';
import type { Scenario } from '../cluster/scenario.ts';
import type { ChaosResult, State } from './checks.ts';
import { ChaosExperiment, NAME, type Reuse } from './experiment.ts';
import { FAULT_KINDS, FAULTS, type FaultKind } from './faults.ts';
import type { Fault, Hit } from './target.ts';

const MOST_TRIES = 20;
const LONGEST_PAUSE_MS = 1500;

export interface ChaosOptions {
  /** Fixes the search, and the order of the faults. The moment at which each hits also depends on the machine. */
  seed: number;
  faults: number;
  reuse: Reuse;
  log?(line: string): void;
}

/** Rounds that each contain every kind once. */
export function scheduleOf({ seed, faults }: Pick<ChaosOptions, 'seed' | 'faults'>): FaultKind[] {
  const rounds = Array.from({ length: Math.ceil(faults / FAULT_KINDS.length) }, (_, round) =>
    seeded('order', seed, round),
  );
  return rounds.flatMap((random) => shuffled(FAULT_KINDS, random)).slice(0, faults);
}

async function injectUntilHit(
  experiment: ChaosExperiment,
  kind: FaultKind,
  random: Random,
): Promise<{ hit: Hit; tries: number }> {
  for (let tries = 1; tries <= MOST_TRIES; tries++) {
    await sleep(random.int(LONGEST_PAUSE_MS));
    const hit = await FAULTS[kind].inject(experiment, random);
    if (hit) return { hit, tries };
  }
  throw new Error(`"${kind}" had no effect in ${MOST_TRIES} tries`);
}

function stateIn(s: Scenario, folder: string | undefined): State | undefined {
  const path = folder && join(s.volumePath(folder), 'state.json');
  return path && existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
}

/** Runs synchronous PBT until every fault has hit it. */
export function runChaos(s: Scenario, options: ChaosOptions): Promise<ChaosResult> {
  return runDisturbed(s, options, async (experiment) => {
    const hits: Hit[] = [];
    let kills = 0;
    for (const [index, kind] of scheduleOf(options).entries()) {
      const { hit, tries } = await injectUntilHit(experiment, kind, seeded('fault', options.seed, index));
      hits.push(hit);
      if ((FAULTS[kind] as Fault).crash) kills += tries + (hit.moreCrashes ?? 0);
      options.log?.(`${index + 1}/${options.faults} ${kind}: ${hit.evidence}${tries > 1 ? ` (try ${tries})` : ''}`);
    }
    return { hits, kills };
  });
}

interface Disturbance extends Pick<ChaosResult, 'hits' | 'kills'> {
  /** Called once the experiment has finished. */
  beforePodsGo?(): Promise<void>;
}

/** Runs synchronous PBT until `disturb` has returned. Throws if it then fails to finish, or leaves a pod. */
export async function runDisturbed(
  s: Scenario,
  options: Pick<ChaosOptions, 'seed' | 'reuse'>,
  disturb: (experiment: ChaosExperiment) => Promise<Disturbance>,
): Promise<ChaosResult> {
  const experiment = new ChaosExperiment(s);
  try {
    await experiment.start(options.seed, options.reuse);
    await experiment.until('a first result', () => experiment.results(0).length);
    const { hits, kills, beforePodsGo } = await disturb(experiment);
    const ended = await experiment.finish();
    await beforePodsGo?.();
    const [undisturbed] = await Promise.all([
      experiment.undisturbed(),
      s.until('the pods to go', async () => (await s.pods(NAME)).length === 0),
    ]);
    const { best } = ended.experiment.status ?? {};
    return {
      ...ended,
      results: ended.trials.map(({ spec }) => experiment.results(spec.number)),
      exploits: experiment.exploits.map((seen) => [...seen.values()].sort((a, b) => a.attempt - b.attempt)),
      saved: ended.trials.map(({ status }) => stateIn(s, status?.checkpoint)),
      winner: { checkpoint: stateIn(s, best?.checkpoint), model: stateIn(s, best?.model) },
      hits,
      kills,
      undisturbed,
    };
  } finally {
    experiment.close();
  }
}
