import { tmpdir } from 'node:os';
import { join, normalize } from 'node:path';
import type { Json, Values } from '../../../operator/api/parameter.ts';
import { blankErrors } from '../../../operator/api/rules/blanks.ts';
import type { SpecInput } from '../../../operator/api/spec.ts';
import { InputError, invalidInput } from '../../files/input-error.ts';
import { scratchFolder } from '../../files/scratch-folder.ts';
import { canRunInTrialFolder, type Draft, draftExperiment } from '../draft.ts';
import { withArguments } from '../given-arguments.ts';
import { type Choice, chooseObjective, isHeldOut } from '../metrics/objective.ts';
import type { Parameter } from '../parameters.ts';
import { type Request, readPathsOf, type Script, withSavingOn } from '../script.ts';
import { helpInputs } from './help.ts';
import { looksLikeOutput } from './mirror.ts';
import { observedCandidates } from './observed-metrics.ts';
import { endOf, linesOf, type Recording, record, type Stage } from './recording.ts';

const takesArguments = ({ form, stated }: Script): boolean => form === 'command' && !stated;

function middleOf({ float, int, choice, normal }: Parameter): Json {
  const range = float ?? int;
  if (!range) return normal?.mean ?? choice?.[0] ?? null;
  if (range.step) return range.min;
  const middle = range.scale === 'log' ? Math.sqrt(range.min * range.max) : (range.min + range.max) / 2;
  return int ? Math.round(middle) : middle;
}

/** With the script's own defaults, passed as a trial would pass them. */
function recordDraft(stage: Stage, { trainable, config, parameters = [] }: SpecInput): Promise<Recording> {
  const defaultOf = (name: string) => stage.script.inputs.find((input) => input.name === name)?.defaultValue;
  const values: Values = Object.fromEntries(parameters.map((it) => [it.name, defaultOf(it.name) ?? middleOf(it)]));
  return record(stage, { trainable, config, parameters }, values);
}

async function withHiddenOptions(stage: Stage): Promise<Script> {
  const { script, request } = stage;
  if (!script.hasHiddenOptions || script.form !== 'command') return script;
  const command = [request.python, request.path, ...(script.subcommand ? [script.subcommand] : []), '--help'];
  const listed = helpInputs(linesOf(await record(stage, { trainable: { command } }, {})));
  const hidden = listed.filter(
    ({ flag = '' }) => !script.inputs.some((it) => it.flag === flag || it.aliases?.includes(flag)),
  );
  return {
    ...script,
    inputs: [...script.inputs, ...withArguments(hidden, request.args, script.subcommand).map(withSavingOn)],
  };
}

/** Data that it downloads, and caches, are meant to be shared. */
function outputsOf({ strays }: Recording, script: Script): string[] {
  const isData = (path: string): boolean =>
    !looksLikeOutput(path) && readPathsOf(script).some((read) => path.startsWith(join(normalize(read), '/')));
  const outputs = strays.filter((path) => !isData(path) && !/cache|^wandb\/|^(\.\.\/)*data(sets?)?\//.test(path));
  return [...new Set(outputs.map((path) => path.replace(/^((?:\.\.\/)*[^/]+\/).+/, '$1')))];
}

/** Runs the draft. If that shows that the script should start in the other folder, runs it once more from there. */
async function recordBestPlace(
  stage: Stage,
  source: string,
): Promise<{ recording: Recording; isInTrialFolder: boolean }> {
  const { script, request } = stage;
  const { spec } = draftExperiment(script, request, source);
  const blanks = blankErrors(spec);
  if (blanks.length > 0) {
    const advice = takesArguments(script) ? 'Give its arguments after --, or run' : 'Run';
    throw invalidInput(`--try cannot run the script yet. ${advice} init without --try and fill in`, blanks);
  }
  const isInTrialFolder = script.form === 'command' && spec.trainable.interpreter !== undefined;
  const first = { recording: await recordDraft(stage, spec), isInTrialFolder };
  const writesElsewhere = !first.recording.failure && outputsOf(first.recording, script).length > 0;
  if (isInTrialFolder ? !first.recording.failure : !writesElsewhere || !canRunInTrialFolder(script)) return first;
  const other = draftExperiment(script, request, source, { isInTrialFolder: !isInTrialFolder });
  const recording = await recordDraft(stage, other.spec);
  return recording.failure ? first : { recording, isInTrialFolder: !isInTrialFolder };
}

async function chooseFrom(
  recording: Recording,
  { script, request, seconds }: Stage,
  notes: string[],
): Promise<Choice | undefined> {
  const candidates = await observedCandidates(recording, script);
  const choice = chooseObjective(candidates, script, true);
  const wanted = script.stated?.objectives?.[0]?.metric;
  const isSeen = wanted ? candidates.some(({ metric }) => metric === wanted) : Boolean(choice.objective);
  if (recording.failure) {
    const report = `${request.path} ${recording.failure}`;
    if (!isSeen)
      throw new InputError(
        `${report}, so no file was written. ${endOf(recording)}\nGive its ${takesArguments(script) ? 'arguments after --, or its ' : ''}interpreter with --python.`,
      );
    notes.push(`${report} after its first results, and so will the trials. ${endOf(recording)}`);
  }
  if (recording.hasEnded) {
    if (!isSeen)
      notes.push(`the script ended without reporting ${wanted ?? 'a score that init recognises'}. ${endOf(recording)}`);
    return choice;
  }
  const guess = chooseObjective(script.candidates, script, false).objective;
  if (isSeen && (wanted || isHeldOut(choice.objective) || !isHeldOut(guess))) return choice;
  notes.push(
    `the script reported no validation score in ${seconds} s, so the objective comes from its source, unchecked; raise --try-for. ${endOf(recording)}`,
  );
  return guess || wanted ? undefined : choice;
}

/** A draft from what the script really prints and writes, when it runs for at most `seconds`. */
export async function draftByTrying(found: Script, request: Request, source: string, seconds: number): Promise<Draft> {
  const scratch = scratchFolder(join(tmpdir(), 'tunelet-try-'));
  try {
    const before = { script: found, request, scratch: scratch.path, seconds };
    const stage = { ...before, script: await withHiddenOptions(before) };
    const { recording, isInTrialFolder } = await recordBestPlace(stage, source);
    const notes = recording.linked
      .slice(0, 3)
      .map((path) => `${path} was too large to copy, so the script used the original`);
    const choice = await chooseFrom(recording, stage, notes);
    const strays = outputsOf(recording, stage.script);
    const draft = draftExperiment(stage.script, request, source, { choice, isInTrialFolder, strays });
    return { ...draft, notes: [...notes, ...draft.notes] };
  } finally {
    scratch.remove();
  }
}
