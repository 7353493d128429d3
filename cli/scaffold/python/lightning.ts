import { resolve } from 'node:path';
import { givenValues } from '../given-arguments.ts';
import { named } from '../metrics/names.ts';
import { type Candidate, type Input, keyOf, type Sources } from '../script.ts';
import { configInput, leavesOf, readConfig } from '../yaml-config.ts';
import { argumentOf, type Call, lastName, type Placed } from './facts.ts';
import { configuredCheckpoint } from './lightning-checkpoint.ts';
import type { CommandLine } from './options.ts';
import { declaredInputs } from './signatures.ts';
import type { Source } from './source.ts';

const CSV: Sources = { file: '**/metrics.csv' };
const TENSORBOARD: Sources = { tensorboard: true };

export const usesLightning = (source: Source): boolean => source.imports('lightning', 'pytorch_lightning');

const configFiles = (args: string[], launch: string): string[] =>
  givenValues(args, '--config', '-c').map((path) => resolve(launch, path));

function cliCall(source: Source): Placed<Call> | undefined {
  const own = source.facts.classes.filter(({ bases }) => /LightningCLI$/.test(`${bases}`)).map(({ name }) => name);
  return source.facts.calls.find(({ name }) => name === 'LightningCLI' || own.includes(name));
}

/** The modules of the classes that the arguments or a config file name. */
export function lightningTargets(source: Source, args: string[], launch: string): string[] {
  if (!cliCall(source)) return [];
  const configured = configFiles(args, launch).flatMap((path) => leavesOf(readConfig(path).config));
  const paths = configured.flatMap(([name, value]) => (name.endsWith('class_path') ? String(value) : []));
  return [...paths, ...givenValues(args, '--model', '--data')].map((path) => path.replace(/\.\w+$/, ''));
}

export function readLightningCli(source: Source, args: string[], launch: string): CommandLine | undefined {
  const call = cliCall(source);
  if (!call) return undefined;
  const declared = (['model', 'data'] as const).flatMap((part, position) => {
    const given = argumentOf(call, part === 'model' ? 'model_class' : 'datamodule_class', position);
    const bySubclass = source.value(call.keywords[`subclass_mode_${part}`]) === true;
    const name = lastName(given) || givenValues(args, `--${part}`).at(-1)?.split('.').at(-1);
    if (name && !bySubclass) return declaredInputs(source, source.declarations(name), `${part}.`);
    return part === 'model' ? [{ name: part, flag: '--model', required: true }] : [];
  });
  const defaults = call.keywords.trainer_defaults && source.members(call.keywords.trainer_defaults, call.place);
  const files = configFiles(args, launch);
  const settings = [
    ...(defaults ?? []).map(({ key, value, place }) => [`trainer.${key}`, source.value(value, place) ?? []] as const),
    ...files.flatMap((path) => leavesOf(readConfig(path).config)),
  ].map(([name, value]) => [name.replace(/^fit\./, ''), value] as const);
  const configured = settings.map(([name, value]) => configInput(name, `--${name}`, value));
  const hasLogger =
    configured.some(({ name, defaultValue, takes }) => /^trainer\.logger/.test(name) && (defaultValue || takes)) ||
    args.some((word) => word.startsWith('--trainer.logger'));
  const trainer: Input[] = [
    configInput('trainer.max_epochs', '--trainer.max_epochs', undefined),
    { ...configInput('trainer.default_root_dir', '--trainer.default_root_dir', undefined), output: 'folder' },
  ];
  const byName = new Map([...declared, ...trainer].map((input) => [input.name, input]));
  for (const input of configured) {
    const known = byName.get(input.name);
    byName.set(input.name, known ? { ...known, defaultValue: input.defaultValue, required: false } : input);
  }
  if (byName.has('model.class_path')) byName.delete('model');
  const isEndless = !/max_(epochs|steps|time)/.test([...args, ...configured.map(({ name }) => name)].join());
  const epochs = byName.get('trainer.max_epochs');
  if (isEndless && epochs) epochs.preset = '10';
  return {
    inputs: [...byName.values()],
    subcommand: source.value(call.keywords.run) === false ? undefined : 'fit',
    hasHiddenOptions: !declared.some(({ name }) => name.startsWith('model.')) && files.length === 0,
    criterion: configuredCheckpoint(source, settings, args),
    files,
    notes: [
      ...(isEndless ? ['Lightning would train for 1000 epochs, so the command sets --trainer.max_epochs=10'] : []),
      ...(hasLogger ? ["check that the script's logger writes under {{trial.dir}}: metrics are read from there"] : []),
    ],
  };
}

/** Where the logger writes, or undefined when the script has none whose files can be read. */
function sourcesOf(source: Source, inputs: Input[]): Sources | undefined {
  const [trainer] = source.calls(/^Trainer$/);
  const settings = inputs.map(({ name, preset, defaultValue }) => `${name}=${preset ?? defaultValue}`);
  const loggers = [...source.calls(/^\w+Logger$/).map(({ name }) => name), ...settings].join(' ');
  if (/CSVLogger|\blogger=csv/.test(loggers)) return CSV;
  if (/TensorBoardLogger/.test(loggers)) return TENSORBOARD;
  if (trainer?.keywords.logger || /(Wandb|MLFlow|Comet|Neptune)Logger|logger=false/.test(loggers)) return undefined;
  // The default logger is one of these two, by what is installed.
  return { ...CSV, ...TENSORBOARD };
}

function monitored(source: Source, inputs: Input[]): { metric?: unknown; mode?: unknown } {
  const call = source.calls(/^(ModelCheckpoint|EarlyStopping)$/).find(({ keywords }) => keywords.monitor);
  if (call)
    return {
      metric: source.value(call.keywords.monitor, call.place),
      mode: source.value(call.keywords.mode, call.place),
    };
  const monitor = inputs.find(({ name, defaultValue }) => keyOf(name) === 'monitor' && defaultValue);
  const mode = inputs.find(({ name }) => name === monitor?.name.replace(/monitor$/, 'mode'));
  return { metric: monitor?.defaultValue, mode: mode?.defaultValue };
}

/** A framework's callback follows one run, and not several folds or stages. */
export function runsOnce(source: Source, method: string): boolean {
  const calls = source.calls(new RegExp(`^${method}$`)).filter(({ owner }) => /trainer/i.test(lastName(owner) ?? ''));
  return calls.length <= 1 && calls.every(({ place }) => place.loops.length === 0);
}

/** What the module gives to `self.log`. */
export function lightningCandidates(source: Source, inputs: Input[]): Candidate[] {
  const [trainer] = source.calls(/^Trainer$/);
  const setting = (key: string): unknown =>
    source.value(trainer?.keywords[key], trainer?.place) ??
    inputs
      .filter(({ name }) => name === `trainer.${key}`)
      .map((it) => it.defaultValue ?? (it.preset && Number(it.preset)))[0];
  const [epochs, every] = [setting('max_epochs'), Number(setting('check_val_every_n_epoch') ?? 1)];
  const clock = {
    progress: setting('val_check_interval')
      ? undefined
      : { metric: 'epoch', zeroBased: true, ...(every > 1 && { every }) },
    iterations:
      typeof epochs === 'number' && epochs >= every && !setting('val_check_interval')
        ? Math.floor(epochs / every)
        : undefined,
  };
  const sources = sourcesOf(source, inputs);
  const stated = monitored(source, inputs);
  const framework = runsOnce(source, 'fit') ? ('lightning' as const) : undefined;
  const calls = source.calls(/^log(_dict)?$/).filter(({ owner }) => lastName(owner) === 'self');
  const logged = calls.flatMap(({ name, args: [first], keywords, place }) => {
    if (!first || (!sources && source.value(keywords.prog_bar) !== true)) return [];
    // A method that the steps share puts the stage into the name.
    const names =
      name === 'log'
        ? [source.value(first, place, { stage: 'val', mode: 'val', prefix: 'val', split: 'val' })]
        : source.members(first, place)?.map(({ key }) => key);
    const isTwice = source.value(keywords.on_step) === true && !/training_step/.test(place.scope);
    return (names ?? []).flatMap((it) =>
      typeof it === 'string' ? [{ metric: isTwice ? `${it}_epoch` : it, scope: place.scope }] : [],
    );
  });
  if (sources && typeof stated.metric === 'string') logged.push({ metric: stated.metric, scope: '' });
  return logged.flatMap(({ metric, scope }) => {
    const candidate = named(metric, scope);
    // `fit` does not run the test loop.
    if (candidate.split === 'test' && !/validation/.test(scope)) return [];
    const mode =
      metric === stated.metric && /^(min|max)$/.test(`${stated.mode}`)
        ? (stated.mode as 'min' | 'max')
        : candidate.mode;
    return [{ ...candidate, mode, isStated: metric === stated.metric, framework, sources, ...(sources && clock) }];
  });
}
