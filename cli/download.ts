import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Trial } from '../operator/api/trial.ts';
import { folderNote, modelWarning } from '../operator/engine/trials/model-warning.ts';
import type { Run } from '../operator/local/folder.ts';
import { inspect } from '../trial-runner/runner/manifest.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import { scratchFolder } from './files/scratch-folder.ts';
import type { KubeOptions } from './kube-options.ts';
import { experimentCommand, pickTrial, rootOf, withReader } from './readers/open.ts';

interface Options extends KubeOptions {
  trial?: string;
  model?: boolean;
  logs?: boolean;
  to?: string;
}

export function register(program: Command): void {
  experimentCommand(program, 'download', "copy a trial's checkpoint to this machine, by default the best one's")
    .option('--trial <name>', 'this trial, by name or number')
    .addOption(new Option('--model', 'the exported model instead').conflicts(['trial', 'logs']))
    .option('--logs', "the trial's log folder instead")
    .option('--to <dir>', 'a folder that does not exist yet (default: named after its contents)')
    .action(download);
}

function warnOfOtherModel({ experiment }: Run, trial: Trial | undefined): void {
  if (!trial) return;
  const { name } = trial.metadata;
  const text = modelWarning(experiment.spec, name, trial)?.message ?? folderNote(experiment.spec, name, trial.status);
  if (text) printWarnings([text]);
}

function pickPath(run: Run, options: Options): { path: string; label: string; isCheckpoint?: boolean } {
  const { metadata, status } = run.experiment;
  // Throws when the experiment has no files at all, and says why.
  rootOf(run);
  if (options.model) {
    if (status?.best?.model) {
      warnOfOtherModel(
        run,
        run.trials.find((trial) => trial.metadata.name === status.best?.trial),
      );
      return { path: status.best.model, label: `${metadata.name}-model` };
    }
    const failed = status?.warnings?.find(({ reason }) => reason === 'ExportFailed')?.message;
    const why = status?.phase === 'Succeeded' ? (failed ?? 'its trainable exports none') : 'it has not succeeded yet';
    throw new InputError(
      `${metadata.name} has no exported model: ${why}. Without --model you get its best checkpoint.`,
    );
  }
  const trial = pickTrial(run, options.trial);
  const { checkpoint, checkpoints, logDir } = trial.status ?? {};
  // A plain script saves no checkpoints, and leaves its model in its own folder.
  const kind = options.logs || !checkpoints ? 'logs' : 'checkpoint';
  if (kind === 'logs' && !options.logs)
    console.error(
      `${trial.metadata.name} has no checkpoint, so this is its log folder, with the files that it wrote itself.`,
    );
  if (!options.logs || !checkpoints) warnOfOtherModel(run, trial);
  const path = kind === 'logs' ? logDir : checkpoint;
  if (!path) throw new InputError(`${trial.metadata.name} has no ${kind}`);
  return { path, label: `${trial.metadata.name}-${kind}`, isCheckpoint: kind === 'checkpoint' };
}

function download(target: string, options: Options): Promise<void> {
  return withReader(target, options, async (reader) => {
    const { path, label, isCheckpoint } = pickPath(await reader.read(), options);
    const to = resolve(options.to ?? label);
    if (existsSync(to)) throw new InputError(`${to} already exists; name another folder with --to`);
    mkdirSync(dirname(to), { recursive: true });
    // On the destination's file system, so that one rename makes the complete download appear.
    const staging = scratchFolder(join(dirname(to), '.tunelet-download-'));
    await reader.copy(path, staging.path);
    renameSync(join(staging.path, basename(path)), to);
    console.log(to);
    const seen = isCheckpoint ? inspect(to) : undefined;
    if (seen && seen.state !== 'valid')
      throw new Error(`${path} is damaged: ${seen.problem}. What is left of it is in ${to}`);
    if (seen?.change)
      printWarnings([`${path} changed after its save had ended, and may be incomplete: ${seen.change}`]);
  });
}
