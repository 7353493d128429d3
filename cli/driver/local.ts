import { copyFileSync, existsSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Experiment } from '../../operator/api/experiment.ts';
import { readExperiment } from '../../operator/local/folder.ts';
import { runExperiment } from '../../operator/local/run.ts';
import { sharedDir } from '../../trial-runner/protocol/layout.ts';
import { FolderReader } from '../readers/folder.ts';
import { SHOWN_IN_SUMMARY } from '../run.ts';
import { Standings } from '../view/standings.ts';
import { Feed } from './feed.ts';
import { progressLines, sayEnded } from './messages.ts';
import { experimentFor } from './placement.ts';
import {
  editFor,
  emit,
  IDENTITY_ANNOTATION,
  PAYLOAD_FOLDER,
  type RunRequest,
  replacesPayload,
  type Signals,
  SPACE_FILE,
} from './protocol.ts';
import { type EarlierRun, pickRun, slug } from './run-names.ts';

const payloadIn = (dir: string): string => join(sharedDir(dir), PAYLOAD_FOLDER);
/** Written last, so a payload that was cut short is never used. */
const readyFile = (dir: string): string => join(payloadIn(dir), 'ready');
const collectedFile = (dir: string): string => join(payloadIn(dir), 'collected');

/** A link's file is copied, which `cpSync` does not do inside a folder. */
function copyFiles(from: string, to: string): void {
  for (const entry of readdirSync(from, { recursive: true, withFileTypes: true })) {
    if (entry.isDirectory()) continue;
    const folder = join(to, relative(from, entry.parentPath));
    mkdirSync(folder, { recursive: true });
    copyFileSync(join(entry.parentPath, entry.name), join(folder, entry.name));
  }
}

function earlierRun(dir: string): EarlierRun {
  const stored = existsSync(readyFile(dir)) ? readExperiment(dir) : undefined;
  const identity = stored?.experiment.metadata.annotations?.[IDENTITY_ANNOTATION];
  return { identity, collected: existsSync(collectedFile(dir)) };
}

export function pickFolder(
  request: Parameters<typeof pickRun>[0],
  runsFolder: string,
): { dir: string; exists: boolean } {
  const path = resolve(runsFolder, request.name);
  const parent = dirname(path);
  // A program may have made its own folder, and left it empty.
  const isTaken = (name: string): boolean => name !== basename(path) || readdirSync(path).length > 0;
  const names = (existsSync(parent) ? readdirSync(parent) : []).filter(isTaken);
  const { name, exists } = pickRun({ ...request, name: basename(path) }, names, (one) => earlierRun(join(parent, one)));
  return { dir: join(parent, name), exists };
}

function storedExperiment(dir: string, request: RunRequest): Experiment {
  const { experiment } = readExperiment(dir) as { experiment: Experiment };
  return { ...experiment, spec: { ...experiment.spec, ...editFor(request, experiment.spec) } };
}

export async function driveLocally(request: RunRequest, { stopped, interrupted }: Signals): Promise<void> {
  const picked = pickFolder(request, request.place.dir);
  const { exists } = picked;
  const fresh = exists ? undefined : experimentFor(request, slug(basename(picked.dir)));
  mkdirSync(picked.dir, { recursive: true });
  const dir = realpathSync(picked.dir);
  const experiment = fresh ?? storedExperiment(dir, request);
  const space = exists ? join(payloadIn(dir), SPACE_FILE) : undefined;
  emit({ type: 'opened', target: dir, space, planned: experiment.spec.budget.trials });

  const feed = new Feed(dir);
  const results = request.steps === 'none' ? undefined : join(dir, 'trials');
  if (request.mode === 'read') {
    for (const trial of (await new FolderReader(dir).read()).trials) feed.send(trial, results);
    return emit({ type: 'ended' });
  }
  const progress = progressLines(request.quiet);
  const standings = new Standings(experiment);
  const folder = await runExperiment(experiment, {
    dir,
    cwd: process.cwd(),
    signal: AbortSignal.any([stopped, interrupted]),
    prometheusUrl: process.env.TUNELET_PROMETHEUS_URL,
    onOpened() {
      // Only now is the folder locked, and known to be a run's.
      if (!exists || replacesPayload(request)) {
        copyFiles(request.payload, payloadIn(dir));
        writeFileSync(readyFile(dir), '');
      }
      progress.print(`${exists ? 'Resuming' : 'Running'} ${experiment.metadata.name} in ${dir}`);
    },
    onTrialLoaded(trial) {
      standings.update(trial);
      feed.send(trial, results);
    },
    onTrialSaved(trial) {
      standings.update(trial);
      feed.send(trial, results);
      progress.onTrial(trial);
    },
    onEvent(level, { reason, message }) {
      if (!SHOWN_IN_SUMMARY.has(reason)) progress.print(level === 'Warning' ? `warning: ${message}` : message);
    },
  });
  try {
    if (interrupted.aborted) return progress.print('warning: interrupted. Run the same command again to resume.');
    writeFileSync(collectedFile(dir), '');
    sayEnded(folder, standings, progress);
  } finally {
    folder.close();
  }
}
