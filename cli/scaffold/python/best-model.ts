import { measureOf } from '../metrics/criterion.ts';
import { type Criterion, type Input, keyOf } from '../script.ts';
import {
  argumentOf,
  type Call,
  type Expression,
  lastName,
  nameOf,
  type Place,
  type Placed,
  partsOf,
  textOf,
} from './facts.ts';
import { usesLightning } from './lightning.ts';
import type { Source } from './source.ts';
import { TRAINING_ARGUMENTS } from './trainer.ts';

// By which score a script picks its best model, and whether it keeps that model. A doubtful case counts as keeping it:
// a run warns about a best value that the model may not have, and says nothing about a last value.

/** `compared` is the value in the script's own test. */
export type KnownCriterion = Criterion & { compared?: Expression };

const RECORD = /best|lowest|highest|(^|[ _])(min|max)_(val|dev|test|loss|acc|err|score)|_(min|max)$/i;
/** As in `epoch - best_epoch > patience`. */
const PATIENCE = /(best|since)_(epoch|step|iter)(?!_)|since_best/i;
const MODEL_FILE = /model|ckpt|checkpoint|weights|save|\.(pth?|pkl|joblib|h5|keras|safetensors)\b/i;
const MAX_CALLERS = 3;

const wordsIn = (expression: Expression): string =>
  partsOf(expression)
    .map((part) => textOf(part) ?? (part.kind === 'name' ? lastName(part) : ''))
    .filter(Boolean)
    .join(' ');

const modeIn = (text: unknown): Criterion['mode'] => (text === 'min' || text === 'max' ? text : undefined);

/** For a test that passes only when a score beats the best so far. */
function improvementIn(
  source: Source,
  given: Expression,
  holds: boolean,
  place: Place,
  depth = 0,
): KnownCriterion | undefined {
  const { expression: test, place: at } = source.resolve(given, place);
  if (test.kind !== 'operation' || depth > 4) return undefined;
  const { operator, operands } = test;
  if (/^(Not|And|Or)$/.test(operator)) {
    const inner = operands.map((it) => improvementIn(source, it, holds !== (operator === 'Not'), at, depth + 1));
    // With nanoGPT's `or always_save_checkpoint`, the comparison decides nothing.
    const isMoot =
      operator === (holds ? 'Or' : 'And') && operands.some((it) => source.inputOf(it)?.defaultValue === holds);
    return isMoot ? undefined : inner.find(Boolean);
  }
  const record = operands.findIndex((it) => RECORD.test(wordsIn(it)) && !PATIENCE.test(wordsIn(it)));
  const compared = operands[1 - record];
  if (!/^[LG]tE?$/.test(operator) || !compared) return undefined;
  const isLower = (operator.startsWith('L') === (record === 1)) === holds;
  return { name: wordsIn(compared), mode: isLower ? 'min' : 'max', compared, keepsBest: true };
}

function savesModel(source: Source, call: Placed<Call>): boolean {
  const namesModel = (): boolean =>
    call.args.some((it) => MODEL_FILE.test(`${wordsIn(it)} ${source.text(it, call.place)}`));
  if (call.name === 'open') return /^w/.test(textOf(argumentOf(call, 'mode', 1)) ?? '') && namesModel();
  if (/^(copy(file|2)?|(sym)?link|rename)$/.test(call.name)) return namesModel();
  if (call.name === 'dump') return /joblib|pickle/.test(nameOf(call.owner)) || namesModel();
  if (call.name === 'save' && /^(np|numpy|im|img|image)$/.test(nameOf(call.owner))) return namesModel();
  return /^save(_?(best|model|checkpoint|ckpt|pretrained|weights|file|state))*$/.test(call.name);
}

/** Each way to a place, as the places of the calls that lead there. */
function waysTo(source: Source, place: Place, depth = 0): Place[][] {
  const callers = place.scope && depth < MAX_CALLERS ? source.callersOf(place) : [];
  if (callers.length === 0) return [[place]];
  return callers.slice(0, 8).flatMap((it) => waysTo(source, it.place, depth + 1).map((way) => [...way, place]));
}

/** Where the script's own code saves a model, or copies one to go back to. */
function byOwnCode(source: Source): KnownCriterion | undefined {
  const isCopy = (call: Call): boolean =>
    call.name === 'state_dict' || (call.name === 'deepcopy' && /model|net/.test(wordsIn(call)));
  const saves = source.facts.calls.filter(
    (call) => (isCopy(call) || savesModel(source, call)) && !source.isSkipped(call.place),
  );
  const guard = saves
    .flatMap(({ place }) => waysTo(source, place).flat())
    .flatMap((place) =>
      [...place.conditions, ...(place.passed ?? [])].map(({ test, holds }) =>
        improvementIn(source, test, holds, place),
      ),
    )
    .find(Boolean);
  if (guard) return guard;
  const namesBest = ({ name, args, place }: Placed<Call>): boolean =>
    /best/i.test([name, ...args.map((it) => source.text(it, place) ?? (it.kind === 'map' ? '' : wordsIn(it)))].join());
  return saves.some(namesBest) ? { name: 'score', keepsBest: true } : undefined;
}

/** The callbacks of Keras and Lightning. Lightning's `save_last` is no way out: it only copies a saved best model. */
function byCallback(source: Source): KnownCriterion | undefined {
  const isLightning = usesLightning(source);
  const callbacks = source.calls(/^(ModelCheckpoint|EarlyStopping)$/).flatMap((call) => {
    const setting = (key: string) => source.value(call.keywords[key], call.place);
    const isCheckpoint = call.name === 'ModelCheckpoint';
    const monitor = argumentOf(call, 'monitor', isCheckpoint ? (isLightning ? 2 : 1) : 0);
    const option = isCheckpoint ? 'save_best_only' : 'restore_best_weights';
    const picks = isLightning
      ? isCheckpoint && monitor && setting('monitor') !== null && setting('save_top_k') !== 0
      : option in call.keywords && setting(option) !== false;
    if (!picks || source.isSkipped(call.place)) return [];
    const name = monitor ? (source.text(monitor, call.place) ?? wordsIn(monitor)) : 'val_loss';
    return [{ name, mode: modeIn(setting('mode') ?? (isLightning ? 'min' : undefined)), isCheckpoint }];
  });
  // The weights that Keras restores are the ones that the script goes on with.
  const found = callbacks.find(({ isCheckpoint }) => !isCheckpoint) ?? callbacks[0];
  return found && { name: found.name, mode: found.mode, keepsBest: true };
}

/** The Trainer of Hugging Face, or Lightning's callback in a config file. */
function bySetting(source: Source, inputs: Input[]): KnownCriterion | undefined {
  const [built] = source.calls(TRAINING_ARGUMENTS);
  const setting = (name: string) =>
    source.value(built?.keywords[name], built?.place) ?? inputs.find((it) => it.name === name)?.defaultValue;
  if (setting('load_best_model_at_end') || setting('save_strategy') === 'best')
    return { name: `eval_${`${setting('metric_for_best_model') ?? 'loss'}`.replace(/^eval_/, '')}`, keepsBest: true };
  const monitor = inputs.find(({ name, defaultValue }) => /(checkpoint|ckpt).*\.monitor$/i.test(name) && defaultValue);
  const beside = (key: string) => monitor && setting(monitor.name.replace(/monitor$/, key));
  if (!monitor || beside('save_top_k') === 0) return undefined;
  return { name: String(monitor.defaultValue), mode: modeIn(beside('mode')), keepsBest: true };
}

export function readCriterion(source: Source, inputs: Input[]): KnownCriterion | undefined {
  const found = byCallback(source) ?? bySetting(source, inputs) ?? byOwnCode(source);
  const option = inputs.find(({ name }) =>
    /^((eval|val|best|main|primary|target|monitor)metric|monitor)$/.test(keyOf(name)),
  );
  // An option such as timm's `--eval-metric` names the score where the code only has a variable.
  if (typeof option?.defaultValue !== 'string' || measureOf(found?.name ?? '') !== '') return found;
  const keepsBest = found !== undefined || source.calls(/^CheckpointSaver$/).length > 0;
  return { compared: found?.compared, name: option.defaultValue, keepsBest };
}
