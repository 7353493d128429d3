import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trial } from '../../operator/api/trial.ts';
import { type Random, seeded, shuffled } from '../../operator/search/random-source.ts';
import type { Scenario } from '../cluster/scenario.ts';
import type { Aftermath } from './checks.ts';
import { FAULTS, type Fault, type Hit, KINDS, type Kind } from './faults.ts';
import { NAME, type Reuse, Subject } from './subject.ts';

const MOST_STRIKES = 20;
const LONGEST_LULL_MS = 1500;

export interface Storm {
  /** Fixes the search, and the order of the faults. The moment at which each lands also depends on the machine. */
  seed: number;
  faults: number;
  reuse: Reuse;
  say?(line: string): void;
}

/** Rounds that each hold every kind once. */
export function scheduleOf({ seed, faults }: Pick<Storm, 'seed' | 'faults'>): Kind[] {
  const rounds = Array.from({ length: Math.ceil(faults / KINDS.length) }, (_, round) => seeded('order', seed, round));
  return rounds.flatMap((random) => shuffled(KINDS, random)).slice(0, faults);
}

async function land(subject: Subject, kind: Kind, random: Random): Promise<{ hit: Hit; strikes: number }> {
  for (let strikes = 1; strikes <= MOST_STRIKES; strikes++) {
    await sleep(random.int(LONGEST_LULL_MS));
    const hit = await FAULTS[kind].strike(subject, random);
    if (hit) return { hit, strikes };
  }
  throw new Error(`"${kind}" left no trace in ${MOST_STRIKES} tries`);
}

function savedState(s: Scenario, { status }: Trial): { link: number } | undefined {
  const path = status?.checkpoint && join(s.volumePath(status.checkpoint), 'state.json');
  return path && existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
}

/** Runs synchronous PBT until every fault has hit it. Throws if it then fails to finish, or leaves a pod. */
export async function weather(s: Scenario, storm: Storm): Promise<Aftermath> {
  const subject = new Subject(s);
  const hits: Hit[] = [];
  let kills = 0;
  try {
    await subject.start(storm.seed, storm.reuse);
    await subject.until('a first result', () => subject.results(0).length);
    for (const [index, kind] of scheduleOf(storm).entries()) {
      const { hit, strikes } = await land(subject, kind, seeded('fault', storm.seed, index));
      hits.push(hit);
      if ((FAULTS[kind] as Fault).crash) kills += strikes;
      storm.say?.(`${index + 1}/${storm.faults} ${kind}: ${hit.evidence}${strikes > 1 ? ` (try ${strikes})` : ''}`);
    }
    const ended = await subject.finish();
    const [undisturbed] = await Promise.all([
      subject.undisturbed(),
      s.until('the pods to go', async () => (await s.pods(NAME)).length === 0),
    ]);
    return {
      ...ended,
      results: ended.trials.map(({ spec }) => subject.results(spec.number)),
      exploits: subject.exploits.map((seen) => [...seen.values()].sort((a, b) => a.attempt - b.attempt)),
      saved: ended.trials.map((trial) => savedState(s, trial)),
      hits,
      kills,
      undisturbed,
    };
  } finally {
    subject.close();
  }
}
