import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ClassDriver } from './class-driver.ts';
import { FunctionDriver } from './function-driver.ts';
import type { Trainable, TrainableFunction } from './trainable.ts';
import type { CurrentTrial, Driver } from './trial.ts';
import { ContractError, isHostFrame } from './wire.ts';

type Exports = Record<string, unknown>;

const LOCATE_TIMEOUT_MS = 30_000;

/**
 * `import()` rejects with a SyntaxError that does not say where, and Node prints the location only when it is uncaught.
 * Modules are all parsed before the first one runs, so a second process stops at the same place having run nothing.
 */
async function locateSyntaxError(error: SyntaxError, url: string): Promise<void> {
  const stack = error.stack ?? '';
  const hasLocation = stack.split('\n').some((line) => /^\s+at .*:\d+/.test(line) && !isHostFrame(line));
  if (hasLocation || !stack.startsWith(error.name)) return;
  const { spawnSync } = await import('node:child_process');
  const args = [...process.execArgv, '--input-type=module', '--eval', `import ${JSON.stringify(url)}`];
  const { stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: LOCATE_TIMEOUT_MS });
  const [place, rest] = (stderr ?? '').split(`\n${error.name}: ${error.message}`);
  if (rest !== undefined) error.stack = `${place?.trim()}\n\n${stack}`;
}

async function importFile(file: string): Promise<Exports> {
  const path = resolve(file);
  if (!existsSync(path)) throw new ContractError('load', `trainable.node: there is no file ${path}`);
  const url = pathToFileURL(path).href;
  try {
    return await import(url);
  } catch (error) {
    if (error instanceof SyntaxError) await locateSyntaxError(error, url);
    if ((error as NodeJS.ErrnoException)?.code === 'ERR_UNKNOWN_FILE_EXTENSION' && /\.[cm]?ts$/.test(file)) {
      const solution = 'use Node 22.18 or later, compile it, or set trainable.interpreter to [node, --import, tsx]';
      throw new ContractError('load', `trainable.node: Node ${process.versions.node} cannot run ${file}; ${solution}`);
    }
    throw error;
  }
}

function pickExport(module: Exports, name: string, file: string): unknown {
  // CommonJS arrives as the default export, and only some of its names are found by Node's static scan.
  const commonJs = Object(module.default) as Exports;
  const found =
    name === 'default' ? (commonJs.__esModule ? commonJs.default : module.default) : (module[name] ?? commonJs[name]);
  if (found !== undefined) return found;
  const names = [...new Set([...Object.keys(module), ...Object.keys(commonJs)])].filter(
    (key) => !['__esModule', 'module.exports', name].includes(key),
  );
  const missing = name === 'default' ? 'no default export' : `no export named ${name}`;
  const solution =
    names.length > 0 ? `it exports ${names.join(', ')} (choose one with ${file}#NAME)` : 'it exports nothing';
  throw new ContractError('load', `trainable.node: ${file} has ${missing}; ${solution}`);
}

const hasStep = (value: unknown): value is Trainable => typeof (value as Trainable | undefined)?.step === 'function';

/** `target` is `file` or `file#Export`. */
export async function loadDriver(target: string, trial: CurrentTrial): Promise<Driver> {
  const [, file = target, name = 'default'] = /^(.+)#([^#/.]+)$/.exec(target) ?? [];
  const found = pickExport(await importFile(file), name, file);
  if (typeof found !== 'function') {
    if (hasStep(found)) return new ClassDriver(trial, found, () => found);
    const keys = typeof found === 'object' && found ? ` with the keys [${Object.keys(found).slice(0, 20)}]` : '';
    throw new ContractError(
      'load',
      `trainable.node: ${target} is not a class or function, but of type ${typeof found}${keys}`,
    );
  }
  const construct = (): Trainable => Reflect.construct(found, []);
  if (hasStep(found.prototype)) return new ClassDriver(trial, found.prototype, construct);
  if (!/^class\b/.test(Function.prototype.toString.call(found))) {
    return new FunctionDriver(trial, found as TrainableFunction);
  }
  // Methods that are written as fields exist only on an instance.
  const instance = construct();
  if (hasStep(instance)) return new ClassDriver(trial, instance, () => instance);
  throw new ContractError('load', `trainable.node: the class ${found.name} in ${file} has no step method`);
}
