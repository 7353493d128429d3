import { parseDocument } from 'yaml';
import { isMap } from '../../../operator/api/rules/findings.ts';
import { groupArguments } from '../given-arguments.ts';
import { type Criterion, keyOf } from '../script.ts';
import { leavesOf } from '../yaml-config.ts';
import { argumentOf, lastName } from './facts.ts';
import type { Source } from './source.ts';

// A ModelCheckpoint that LightningCLI builds from its defaults, its config files and its arguments.

type Setting = readonly [name: string, value: unknown];

const CALLBACKS = 'trainer.callbacks';

/** As the command line would give them: each callback's class, and then its settings. */
function flattened([name, value]: Setting): Setting[] {
  if (Array.isArray(value)) return value.flatMap((item) => flattened([name, item]));
  if (!isMap(value)) return [[name.replace(/(\+|\.class_path)$/, ''), value]];
  const { class_path, ...rest } = value;
  return [...(class_path ? flattened([name, class_path]) : []), ...leavesOf(rest, `${name.replace(/\+$/, '')}.`)];
}

function settingsOf(source: Source, configured: Setting[], args: string[]): Setting[] {
  const defaults = source
    .calls(/^set_defaults$/)
    .flatMap(({ args: [given], place }) => (given && source.members(given, place)) ?? [])
    .map(({ key, value, place }): Setting => [key, source.value(value, place)]);
  const given = groupArguments(args, []).map(({ words: [word = ''], value = '' }): Setting => {
    const document = parseDocument(value);
    return [word.replace(/^--|=.*/gs, ''), document.errors.length > 0 ? value : document.toJS()];
  });
  return [...defaults, ...configured, ...given].flatMap(flattened);
}

export function configuredCheckpoint(source: Source, configured: Setting[], args: string[]): Criterion | undefined {
  const callbacks = source.calls(/^add_lightning_class_args$/).map((call) => ({
    key: source.text(argumentOf(call, 'nested_key', 1), call.place),
    kind: lastName(call.args[0]),
    values: new Map<string, unknown>(),
  }));
  for (const [name, value] of settingsOf(source, configured, args)) {
    if (name === CALLBACKS) callbacks.push({ key: name, kind: String(value), values: new Map() });
    else callbacks.findLast(({ key }) => name.startsWith(`${key}.`))?.values.set(keyOf(name), value);
  }
  const { values } =
    callbacks.find(
      ({ kind, values }) => /Checkpoint$/.test(kind) && values.get('monitor') && values.get('savetopk') !== 0,
    ) ?? {};
  const mode = values?.get('mode') === 'max' ? 'max' : 'min';
  return values && { name: String(values.get('monitor')), mode, keepsBest: true };
}
