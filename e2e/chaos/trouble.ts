import { readdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Random } from '../../operator/search/random-source.ts';
import { SKIPPED_FILE, trialDir } from '../../trial-runner/protocol/layout.ts';
import { readFinalReport } from '../../trial-runner/runner/final-report.ts';
import { attemptsIn } from '../../trial-runner/runner/volume.ts';
import { type ChaosExperiment, NAME } from './experiment.ts';
import { type Fault, findTarget, type Hit } from './target.ts';

// The dull trouble of a long run, which comes from the trainable, the volume or an edit.

const STEP_TIMEOUT = '20s';

/** Asks the trainable for this trouble, and returns the number of the trial that took it. */
async function ask(experiment: ChaosExperiment, trouble: string): Promise<number> {
  const volume = experiment.s.volumePath();
  writeFileSync(join(volume, trouble), '');
  const taken = await experiment.until(`a trial to take the ${trouble}`, () =>
    readdirSync(volume).find((name) => name.startsWith(`${trouble}.by-`)),
  );
  rmSync(join(volume, taken));
  return Number(taken.split('-').at(-1));
}

/** Waits until each trial has trained further than it has so far. */
async function awaitProgress(experiment: ChaosExperiment): Promise<void> {
  const furthest = (trial: number): number => Math.max(0, ...experiment.results(trial).map((line) => line.iteration));
  const before = experiment.exploits.map((_, trial) => furthest(trial));
  await experiment.until('every trial to train on', () => before.every((reached, trial) => furthest(trial) > reached));
}

async function hang(experiment: ChaosExperiment): Promise<Hit | undefined> {
  const trial = await ask(experiment, 'hang');
  const [attempt = 0] = attemptsIn(trialDir(experiment.root, trial));
  // Only for now, since a frozen pod is to train on when it wakes.
  await experiment.edit({ budget: { stepTimeout: STEP_TIMEOUT } });
  const { outcome } = await experiment.until(
    `the hung attempt of ${NAME}-${trial} to end`,
    () => readFinalReport(experiment.root, trial, attempt)?.report,
  );
  await experiment.edit({ budget: { stepTimeout: null } });
  return outcome.reason === 'TimedOut' ? { evidence: `attempt ${attempt} of ${NAME}-${trial} timed out` } : undefined;
}

async function damagedSave(experiment: ChaosExperiment): Promise<Hit> {
  const skipped = (): string[] =>
    readdirSync(experiment.root, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith(SKIPPED_FILE));
  const before = skipped();
  await ask(experiment, 'damaged-save');
  const path = await experiment.until('a skipped checkpoint', () => skipped().find((each) => !before.includes(each)));
  await awaitProgress(experiment);
  return { evidence: `${path} says why it was not loaded` };
}

async function slowSave(experiment: ChaosExperiment): Promise<Hit> {
  const trial = await ask(experiment, 'slow-save');
  await awaitProgress(experiment);
  return { evidence: `${NAME}-${trial} took 6 s to save, and finished in the background` };
}

async function fullVolume(experiment: ChaosExperiment): Promise<Hit> {
  const { s } = experiment;
  const filler = join(s.volumePath(), 'filler');
  const fill = (): void => {
    const { bavail, bsize } = statfsSync(s.volumePath());
    // A trial may take some of the room first, which makes this fail and leaves the volume as full.
    writeFileSync(filler, Buffer.alloc(bavail * bsize), { flag: 'a' });
  };
  await experiment.until('the experiment to stall on its full volume', async () => {
    fill();
    return (await s.experiment(NAME)).status?.reason === 'VolumeFull';
  });
  rmSync(filler);
  await awaitProgress(experiment);
  return { evidence: 'the experiment stalled as VolumeFull, and continued once there was room' };
}

async function wrongTemplate(experiment: ChaosExperiment, random: Random): Promise<Hit> {
  const { s } = experiment;
  const failures = async (): Promise<number> =>
    (await experiment.trials()).reduce((sum, { status }) => sum + (status?.failures ?? 0), 0);
  const { pod } = await findTarget(experiment, random, true);
  const before = await failures();
  await experiment.edit({
    template: s.template({ gpus: 1, container: { env: [{ name: 'WRONG_TEMPLATE', value: '1' }] } }),
  });
  await s.kubectl('delete', 'pod', pod, '--wait=false', '--ignore-not-found');
  await experiment.until('a crash under the wrong template', async () => (await failures()) > before);
  await experiment.edit({ template: s.template({ gpus: 1 }) });
  await awaitProgress(experiment);
  const crashes = (await failures()) - before;
  return { evidence: `it crashed ${crashes} attempts until it was fixed`, moreCrashes: crashes - 1 };
}

export const TROUBLE = {
  'step hung': { crash: true, inject: hang },
  'save damaged': { crash: true, inject: damagedSave },
  'save slow': { inject: slowSave },
  'volume full': { inject: fullVolume },
  'template wrong': { crash: true, inject: wrongTemplate },
} satisfies Record<string, Fault>;
