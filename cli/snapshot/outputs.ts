import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { EXPERIMENT_FILE, JOURNAL_FILE } from '../../operator/local/folder.ts';

/** What follows an experiment's name in the default names of `report` and `download`, with or without `submit`'s hash. */
const DEFAULT_SUFFIX = /^((-[0-9a-f]{6})?-((comparison-)?report\.html|\d+-(logs|checkpoint))|-[0-9a-f]{6}-model)$/;

/**
 * Whether Tunelet itself has put this beside the sources. It would change the snapshot's hash, so that submitting a
 * raised budget would start a new experiment. `NAME-model` with no hash may be the user's own.
 */
export function isOutput(path: string, isFolder: boolean, experiment: string | undefined): boolean {
  if (isFolder && [EXPERIMENT_FILE, JOURNAL_FILE].every((file) => existsSync(join(path, file)))) return true;
  const name = basename(path);
  return experiment !== undefined && name.startsWith(experiment) && DEFAULT_SUFFIX.test(name.slice(experiment.length));
}
