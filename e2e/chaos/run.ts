import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trial } from '../../operator/api/trial.ts';
import { type Random, seeded, shuffled } from '../../operator/search/random-source.ts';
import type { Scenario } from '../cluster/scenario.ts';
import type { ChaosResult } from './checks.ts';
import { ChaosExperiment, NAME, type Reuse } from './experiment.ts';
import { FAULT_KINDS, FAULTS, type Fault, type FaultKind, type Hit } from './faults.ts';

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

function savedState(s: Scenario, { status }: Trial): { link: number } | undefined {
  const path = status?.checkpoint && join(s.volumePath(status.checkpoint), 'state.json');
  return path && existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
}

/** Runs synchronous PBT until every fault has hit it. Throws if it then fails to finish, or leaves a pod. */
export async function runChaos(s: Scenario, options: ChaosOptions): Promise<ChaosResult> {
  const experiment = new ChaosExperiment(s);
  const hits: Hit[] = [];
  let kills = 0;
  try {
    await experiment.start(options.seed, options.reuse);
    await experiment.until('a first result', () => experiment.results(0).length);
    for (const [index, kind] of scheduleOf(options).entries()) {
      const { hit, tries } = await injectUntilHit(experiment, kind, seeded('fault', options.seed, index));
      hits.push(hit);
      if ((FAULTS[kind] as Fault).crash) kills += tries;
      options.log?.(`${index + 1}/${options.faults} ${kind}: ${hit.evidence}${tries > 1 ? ` (try ${tries})` : ''}`);
    }
    const ended = await experiment.finish();
    const [undisturbed] = await Promise.all([
      experiment.undisturbed(),
      s.until('the pods to go', async () => (await s.pods(NAME)).length === 0),
    ]);
    return {
      ...ended,
      results: ended.trials.map(({ spec }) => experiment.results(spec.number)),
      exploits: experiment.exploits.map((seen) => [...seen.values()].sort((a, b) => a.attempt - b.attempt)),
      saved: ended.trials.map((trial) => savedState(s, trial)),
      hits,
      kills,
      undisturbed,
    };
  } finally {
    experiment.close();
  }
}
