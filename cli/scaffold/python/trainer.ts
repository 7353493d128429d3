import { named } from '../metrics/names.ts';
import type { Candidate, Input } from '../script.ts';
import { type Expression, lastName, partsOf } from './facts.ts';
import { runsOnce } from './lightning.ts';
import type { CommandLine } from './options.ts';
import { declaredInputs } from './signatures.ts';
import type { Source } from './source.ts';

// Hugging Face's Trainer.

export const TRAINING_ARGUMENTS = /^(\w*TrainingArguments|(SFT|DPO|Reward|GRPO)Config)$/;

const option = (name: string, more: Partial<Input> = {}): Input => ({
  name,
  flag: `--${name}`,
  required: false,
  ...more,
});

function libraryInputs(source: Source, args: string[], own: Input[]): Input[] {
  const [major = 5, minor = 0] = source.facts.transformers?.split('.').map(Number) ?? [];
  const strategy = major === 4 && minor < 41 ? 'evaluation_strategy' : 'eval_strategy';
  const gives = (name: string): boolean => args.some((word) => word.replaceAll('-', '_').startsWith(`__${name}`));
  const loadsBest = gives('load_best') || own.some((it) => it.name === 'load_best_model_at_end' && it.defaultValue);
  const isRead = (name: string): boolean => source.facts.reads.some(({ value }) => lastName(value) === name);
  return [
    option('do_train', { takes: 'nothing', preset: true }),
    option('do_eval', { takes: 'nothing', preset: true }),
    option(strategy, {
      aliases: ['--eval_strategy', '--evaluation_strategy'],
      variable: 'eval_strategy',
      preset: gives('eval_steps') ? 'steps' : 'epoch',
    }),
    // The Trainer refuses to load the best model unless it saves whenever it evaluates.
    option('save_strategy', { preset: loadsBest && !gives('eval') ? 'epoch' : undefined }),
    option('output_dir', { output: 'folder' }),
    // Such a script refuses a folder that is not empty, and a trial's folder never is.
    option('overwrite_output_dir', { takes: 'nothing', preset: isRead('overwrite_output_dir') || undefined }),
    option('learning_rate', { type: 'float', defaultValue: 5e-5 }),
    option('per_device_train_batch_size', { type: 'int', defaultValue: 8 }),
    option('weight_decay', { type: 'float', defaultValue: 0 }),
    option('num_train_epochs', { type: 'float', defaultValue: 3 }),
    ...['max_steps', 'load_best_model_at_end', 'metric_for_best_model', 'greater_is_better'].map((name) =>
      option(name),
    ),
  ];
}

export function readTrainer(source: Source, args: string[]): CommandLine | undefined {
  const [call] = source.calls(/^(HfArgumentParser|TrlParser)$/);
  if (!call) return undefined;
  const classes = call.args.flatMap((it) => partsOf(source.resolve(it, call.place).expression)).map(lastName);
  const isLibrary = (name: string): boolean => {
    const own = source.facts.classes.find((it) => it.name === name);
    return (own ? own.bases : [name]).some((it) => TRAINING_ARGUMENTS.test(it.split('.').at(-1) ?? ''));
  };
  const own = classes.flatMap((name) => declaredInputs(source, source.declarations(name)));
  const library = classes.some(isLibrary) ? libraryInputs(source, args, own) : [];
  const changed = library.map((input) => {
    const defaultValue = own.find(({ name }) => name === input.name)?.defaultValue ?? input.defaultValue;
    return { ...input, defaultValue };
  });
  return { inputs: [...own.filter(({ name }) => !library.some((it) => it.name === name)), ...changed] };
}

export function trainerCandidates(source: Source, inputs: Input[]): Candidate[] {
  const [built] = source.calls(TRAINING_ARGUMENTS);
  const setting = (name: string): unknown => {
    const input = inputs.find((it) => (it.variable ?? it.name) === name);
    const written: Expression | undefined =
      built?.keywords[name] ?? built?.keywords[name.replace('eval_', 'evaluation_')];
    return built
      ? source.value(written, built.place)
      : input?.isGiven
        ? input.defaultValue
        : (input?.preset ?? input?.defaultValue);
  };
  const strategy = setting('eval_strategy');
  if (strategy !== 'epoch' && strategy !== 'steps') return [];
  const stated = setting('metric_for_best_model');
  const candidate = named(typeof stated === 'string' ? `eval_${stated.replace(/^eval_/, '')}` : 'eval_loss');
  // The Trainer's own rule.
  const isHigher = setting('greater_is_better') ?? !candidate.metric.endsWith('loss');
  const epochs = setting('num_train_epochs') ?? (built?.keywords.num_train_epochs ? undefined : 3);
  // With a number of steps, the batch size decides how many epochs there are.
  const runsEpochs = source.calls(/Trainer$/).length > 0 && !(Number(setting('max_steps')) > 0) && strategy === 'epoch';
  const clock = runsEpochs && Number.isInteger(epochs) && { progress: { metric: 'epoch' }, iterations: Number(epochs) };
  const framework = runsOnce(source, 'train') ? 'transformers' : undefined;
  return [{ ...candidate, mode: isHigher ? 'max' : 'min', isStated: true, framework, ...clock }];
}
