import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { withArguments } from '../given-arguments.ts';
import { splitOf } from '../metrics/names.ts';
import { printedCandidates } from '../metrics/printed.ts';
import { type Request, type Script, withSavingOn } from '../script.ts';
import { type KnownCriterion, readCriterion } from './best-model.ts';
import { nameOf, type Placed, readFacts } from './facts.ts';
import { hydraTargets, readHydra } from './hydra.ts';
import { lightningTargets, readLightningCli } from './lightning.ts';
import { loggedCandidates } from './logged.ts';
import { readAbseil, readArgparse, readClick } from './options.ts';
import { readOptunaStudy } from './optuna.ts';
import { readPaths } from './paths.ts';
import { printedLines } from './prints.ts';
import { readRayDriver } from './ray.ts';
import { executedFiles, readGlobals, readSignature, readTyper, readTyro } from './signatures.ts';
import { Source } from './source.ts';
import { configInputs, reportsEndlessly, returnedCandidates, trainableClass, trainableFunction } from './trainable.ts';
import { readTrainer } from './trainer.ts';

/** The first that recognises the script is used. */
const READERS = [
  readHydra,
  readLightningCli,
  readTrainer,
  readTyro,
  readTyper,
  readClick,
  readSignature,
  readArgparse,
  readAbseil,
  readGlobals,
];

function readSource({ python, path, launch, args }: Request): Source {
  const script = resolve(launch, path);
  const source = new Source(readFacts(python, script));
  const named = [...executedFiles(source), ...args.filter((word) => word.endsWith('.py'))];
  const files = named.flatMap((file) => [resolve(launch, file), resolve(dirname(script), file)].find(existsSync) ?? []);
  const further = [...files, ...hydraTargets(source, args), ...lightningTargets(source, args, launch)];
  return further.length > 0 ? new Source(readFacts(python, script, further)) : source;
}

const namesHeldOut = <T>(facts: Placed<T>[], name: (fact: T) => string): boolean =>
  facts.some(
    (it) => it.place.file === 0 && /^(validation|test)$/.test(splitOf(name(it).replace(/(loader|set)$/, '')) ?? ''),
  );

export function readPython(request: Request): Script {
  const { args, launch, python, path } = request;
  const unbound = readSource(request);
  const commandLine = READERS.values()
    .map((read) => read(unbound, args, launch))
    .find(Boolean);
  const given = withArguments(commandLine?.inputs ?? [], args, commandLine?.subcommand).map(withSavingOn);
  const source = new Source(unbound.facts, given);
  const common = { language: 'python' as const, files: [...source.facts.files, ...(commandLine?.files ?? [])] };

  const driver = readRayDriver(source);
  const study = driver ? undefined : readOptunaStudy(source, python, path);
  if (study) return { ...common, ...study, form: 'command', inputs: [], candidates: [] };
  const hasOptions = given.length > 0;
  const trainable = driver ?? trainableClass(source, hasOptions) ?? trainableFunction(source, hasOptions);
  if (trainable) {
    const candidates = returnedCandidates(source, trainable);
    const inputs = driver ? [] : configInputs(source);
    return { ...common, ...trainable, inputs, candidates, mayBeEndless: reportsEndlessly(source) };
  }
  const { inputs, paths } = readPaths(source, given, request);
  const criterion: KnownCriterion | undefined = commandLine?.criterion ?? readCriterion(source, given);
  return {
    ...commandLine,
    ...common,
    inputs,
    paths: commandLine?.changesFolder ? undefined : paths,
    form: 'command',
    candidates: [...printedCandidates(printedLines(source, criterion?.compared)), ...loggedCandidates(source, given)],
    criterion,
    validates: namesHeldOut(source.facts.functions, ({ name }) => name),
    hasHeldOutData: namesHeldOut(source.facts.assignments, ({ target }) => nameOf(target)),
  };
}
