import { parallelOf, type Spec } from '../spec.ts';
import { type Findings, type Place, show } from './findings.ts';
import { usesHydra } from './script-options.ts';

const OUTPUT_OPTION = /^(--(?:output|out|save)[-_]?dir|\+*hydra\.run\.dir)(?:=(.+))?$/s;
/** Something by which a script can give each trial a place of its own. */
const TELLS_TRIALS_APART = /\{\{\s*trial\.(dir|name|seed)|TUNELET_(LOG_DIR|TRIAL_ID)|override_dirname|uuid|%f/;
const OWN_PLACEHOLDER = /\{\{(?!\s*(?:shared\.dir|experiment\.name))/;

/** Warns where trials that run at the same time, on one file system, plainly save into one folder. */
export function checkSharedOutput(spec: Spec, place: Place, code: string | undefined, findings: Findings): void {
  const { command = [] } = spec.trainable;
  const together = place === 'local' ? parallelOf(spec) : Math.min(parallelOf(spec), spec.workers.trialsPerPod);
  for (const source of ['file', 'tensorboard'] as const) {
    const path = spec.metrics?.[source];
    if (typeof path !== 'string' || OWN_PLACEHOLDER.test(path)) continue;
    // A pod can read an absolute path only on a volume, which other pods may mount too.
    const isShared = /^(?:\{\{\s*shared\.dir|\/|\.\.\/)/.test(path);
    if (!isShared || parallelOf(spec) < 2) continue;
    const problem = `parallel trials all read ${show(path)}, so they get each other's results`;
    findings.warn(
      'SharedOutput',
      `metrics.${source}`,
      `${problem}; have the script write into {{trial.dir}}, or set budget.parallel to 1`,
    );
    return;
  }
  if (together < 2 || [...command, code ?? ''].some((text) => TELLS_TRIALS_APART.test(text))) return;

  for (const [index, argument] of command.entries()) {
    const [, option, folder = command[index + 1] ?? ''] = OUTPUT_OPTION.exec(argument) ?? [];
    if (option === undefined) continue;
    if (/\{\{|\$/.test(folder)) return;
    const problem = `parallel trials all get the folder ${show(folder)}, so they can overwrite each other's files`;
    findings.warn('SharedOutput', `trainable.command[${index}]`, `${problem}; write "${option}={{trial.dir}}"`);
    return;
  }
  if (code === undefined || !usesHydra(code)) return;
  // Before version_base, Hydra made its folder the working directory.
  const savesThere = /runtime[.:]output_dir|run\.dir|chdir(=|: *)[Tt]rue|version_base *= *["']1\.1/;
  if (!savesThere.test(`${code} ${command.join(' ')}`) && code.includes('version_base')) return;
  findings.warn(
    'SharedOutput',
    'trainable.command',
    'Hydra names its output folder by the second, so parallel trials overwrite each other\'s files; add the argument "hydra.run.dir={{trial.dir|hydra}}"',
  );
}
