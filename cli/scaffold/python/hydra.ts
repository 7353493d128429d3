import { dirname, resolve } from 'node:path';
import { givenValues } from '../given-arguments.ts';
import type { Input } from '../script.ts';
import { configInput } from '../yaml-config.ts';
import { argumentOf, type Call, lastName, nameOf } from './facts.ts';
import { HydraConfig } from './hydra-config.ts';
import type { CommandLine } from './options.ts';
import { declaredInputs } from './signatures.ts';
import type { Source } from './source.ts';

const MISSING = '???';

function hydraMain(source: Source): Call | undefined {
  const decorators = source.facts.functions.flatMap((it) => (it.place.file === 0 ? it.decorators : []));
  const main = decorators.find((it) => it.kind === 'call' && /^(hydra\.)?main$/.test(nameOf(it)));
  return main?.kind === 'call' && source.imports('hydra') ? main : undefined;
}

function compose(source: Source, main: Call, args: string[]) {
  const home = dirname(source.facts.files[0] ?? '');
  const name = givenValues(args, '--config-name', '-cn').at(-1) ?? source.text(argumentOf(main, 'config_name', 1));
  const path = givenValues(args, '--config-path', '-cp').at(-1) ?? source.text(argumentOf(main, 'config_path', 0));
  // A path that the script computes is most often one of these.
  const folders = path === undefined ? ['.', 'conf', 'configs', 'config', '../conf', '../configs'] : [path];
  const configs = folders.map((folder) => new HydraConfig(resolve(home, folder), name ?? 'config', args));
  const config = configs.find((it) => it.pathOf('', name ?? 'config'));
  return { name, config, file: config?.pathOf('', name ?? 'config') };
}

/** The modules of the classes that the config names. The script imports them only as it runs. */
export function hydraTargets(source: Source, args: string[]): string[] {
  const main = hydraMain(source);
  const values = (main && compose(source, main, args).config?.values) ?? [];
  return [...values].flatMap(([name, value]) => (name.endsWith('_target_') ? String(value).replace(/\.\w+$/, '') : []));
}

export function readHydra(source: Source, args: string[]): CommandLine | undefined {
  const main = hydraMain(source);
  if (!main) return undefined;
  const { name, config, file } = compose(source, main, args);
  const stored = source.calls(/^store$/).find((call) => source.text(argumentOf(call, 'name', 0)) === name);
  const fields = declaredInputs(source, source.declarations(lastName(stored && argumentOf(stored, 'node', 1))));
  const fromFiles = [...(config?.values ?? [])]
    .filter(([key]) => !/^hydra\./.test(key))
    .map(([key, value]) => ({
      ...configInput(key, key, value === MISSING ? undefined : value),
      required: value === MISSING,
    }));
  const groups = [...(config?.groups ?? [])].flatMap(([group, [option]]): Input[] => {
    const input = { name: group, flag: group, variable: `group ${group}`, required: option === MISSING };
    // With no logger, Lightning records no metrics.
    const addsLogger = group === 'logger' && option === undefined && config?.pathOf(group, 'csv');
    return addsLogger ? [{ ...input, preset: 'csv' }] : input.required ? [input] : [];
  });
  const own = fields.filter((field) => !config?.values.has(field.name)).map((it) => ({ ...it, flag: it.name }));
  const runDir: Input = { name: 'hydra.run.dir', flag: 'hydra.run.dir', required: false, output: 'folder' };
  const notes = file || stored ? [] : ["Hydra's config was not found; name its folder with -- --config-path DIR"];
  const isOld = !main.keywords.version_base || source.text(main.keywords.version_base) === '1.1';
  const changesFolder = Boolean(config?.values.get('hydra.job.chdir') ?? isOld);
  return {
    inputs: [...groups, ...own, ...fromFiles, runDir],
    folders: file ? [dirname(file)] : [],
    notes,
    changesFolder,
  };
}
