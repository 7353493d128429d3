import { valueText } from '../../analysis/text.ts';
import { ADDED_ANNOTATION, addedIndexes } from '../../operator/api/added-trials.ts';
import type { Experiment } from '../../operator/api/experiment.ts';
import { defaultsPoint } from '../../operator/api/initial-points.ts';
import type { Json, Parameter, Values } from '../../operator/api/parameter.ts';
import { fingerprint } from '../../operator/api/rules/change.ts';
import { traitsOf } from '../../operator/api/scheduler.ts';
import { spaceStatusOf } from '../../operator/api/space-status.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { displayText, numberIn } from '../../operator/api/typed-float.ts';
import { InputError } from '../files/input-error.ts';
import type { AnyReader } from '../readers/open.ts';
import { atNextRun, checked, type Done, editExperiment, obstacles } from './edit.ts';

const PYTHON_WORDS: Record<string, Json> = { True: true, False: false, None: null };

function parsed(text: string): Json {
  if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text);
  if (Object.hasOwn(PYTHON_WORDS, text)) return PYTHON_WORDS[text] as Json;
  try {
    return JSON.parse(text) as Json;
  } catch {
    return text;
  }
}

/** A choice may be typed as it is shown, as JSON, or as any spelling of its number. */
function typedValue(text: string, { choice = [] }: Partial<Parameter> = {}): Json {
  const value = parsed(text);
  const tests = [
    (one: Json) => displayText(one) === text,
    (one: Json) => fingerprint(one) === fingerprint(value),
    (one: Json) => valueText(one) === text,
    (one: Json) => numberIn(one) === value,
  ];
  const index = tests.map((test) => choice.findIndex(test)).find((found) => found >= 0);
  return index === undefined ? value : (choice[index] as Json);
}

/** A population and a grid have no trial to spare. */
function trialsWithRoom(stored: Experiment, trials: Trial[]): number | undefined {
  const { spec, status } = stored;
  const allowed = spec.budget.trials;
  if (allowed === undefined) return undefined;
  const repeats = trials.filter((trial) => trial.spec.confirms !== undefined).length;
  const created = Math.max(status?.created ?? 0, (trials.at(-1)?.spec.number ?? -1) + 1) - repeats;
  const started = trials.reduce(
    (most, trial) => Math.max(most, (trial.spec.initial ?? -1) + 1),
    spaceStatusOf(stored)?.started ?? 0,
  );
  const needed = created + (spec.search.initial?.length ?? 0) - started + 1;
  const hasNoneToSpare = traitsOf(spec.scheduler).population || status?.search?.algorithm === 'grid';
  return Math.max(needed, allowed + Number(hasNoneToSpare));
}

/** `texts` are the values as a user has typed them, by name. The search fills in the others. */
export async function addTrial(reader: AnyReader, texts: [name: string, text: string][]): Promise<Done> {
  const { experiment, trials } = await reader.read();
  const { metadata, spec, status } = experiment;
  if (status?.reason === 'GoalReached')
    throw new InputError(`${metadata.name} has reached its goal, so no trial runs any more`);
  if (traitsOf(spec.scheduler).replays) throw new InputError(`${metadata.name} is a replay, which has only one trial`);
  const twice = texts.find(([name], i) => texts.findIndex(([other]) => other === name) < i);
  if (twice) throw new InputError(`${twice[0]} is given twice`);
  const point: Values = Object.fromEntries(
    texts.map(([name, text]) => [
      name,
      typedValue(
        text,
        spec.parameters.find((one) => one.name === name),
      ),
    ]),
  );
  if (fingerprint(point) === fingerprint(defaultsPoint(spec.parameters)))
    throw new InputError('these are the defaults, which have a trial of their own');

  let raised: number | undefined;
  const isLive = await editExperiment(reader, (stored) => {
    const { search, budget } = stored.spec;
    const initial = [...(search.initial ?? []), point];
    const allowed = trialsWithRoom(stored, trials);
    raised = allowed === budget.trials ? undefined : allowed;
    const edited = { ...stored.spec, search: { ...search, initial }, budget: { ...budget, trials: allowed } };
    const added = [...addedIndexes(stored), initial.length - 1].join(',');
    const annotations = { ...stored.metadata.annotations, [ADDED_ANNOTATION]: added };
    return { spec: checked(edited, stored, 'the trial cannot be added'), annotations };
  });
  const same = trials.find((trial) => fingerprint(trial.spec.parameters) === fingerprint(point));
  return {
    text: `The trial will run${atNextRun(reader, isLive)}${raised ? `, and budget.trials is now ${raised}` : ''}`,
    warnings: [
      ...obstacles(experiment),
      ...(same ? [`${same.metadata.name} has the same values, with another seed`] : []),
    ],
  };
}
