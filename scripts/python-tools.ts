import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unshared } from './namespaces.ts';
import { ROOT, TOOLS } from './paths.ts';

// The Python environments of the tests and benchmarks. Each is a conda-forge prefix under .tools/, because that is
// where a CPU-only torch and an old interpreter are available. The libraries come from PyPI, through uv.

const HOME = join(TOOLS, 'python');
const BASE = ['python=3.12.15', 'uv=0.12.21'];
const TORCH = [...BASE, 'pytorch-cpu=2.13.0', 'numpy=2.5.4'];
/** uv takes nothing newer, so a new release of a library's own dependency cannot break a run. */
const RELEASED_BEFORE = '2026-12-26T00:00:00Z';

interface Recipe {
  conda: string[];
  pip: string[];
  finish?(libraries: string): void;
}

const RECIPES = {
  /** The oldest Python that the host supports, with no library at all. */
  oldest: { conda: ['python=3.8.20'], pip: [] },
  lint: { conda: BASE, pip: ['ruff==0.17.5', 'mypy==2.4.1'] },
  /** What trainables and the reference checks import. It has no Ray. */
  science: {
    conda: TORCH,
    pip: [
      'scipy==1.18.1',
      'scikit-learn==1.9.1',
      'safetensors==0.8.0',
      'tensorboard==2.21.0',
      'transformers==5.23.0',
      'accelerate==1.15.0',
      'lightning==2.6.6',
      'jsonargparse[signatures]==4.55.0',
      'rich==15.0.0',
      'hydra-core==1.3.8',
      'click==8.5.1',
      'tyro==1.0.17',
      'cloudpickle==3.1.3',
      'pandas==3.1.2',
    ],
    finish: collectLessOften,
  },
  /** Keras writes TensorBoard events only through TensorFlow. */
  keras: {
    conda: BASE,
    pip: ['tensorflow-cpu==2.22.0', 'keras==3.16.0', 'tensorboard==2.21.0'],
    finish: collectLessOften,
  },
  /** Start a cluster from it only through `isolatedRay`. */
  ray: {
    conda: BASE,
    // The others are what Ray's example drivers import.
    pip: [
      'ray[tune]==2.60.0',
      'scikit-learn==1.9.1',
      'xgboost-cpu==3.4.1',
      'lightgbm==4.7.0',
      'optuna==5.1.0',
      'nevergrad==1.0.12',
      'hyperopt==0.3.0',
    ],
    finish: patchRay,
  },
  /** Run it only offline, through `loopbackOnly`. */
  wandb: { conda: BASE, pip: ['wandb==0.32.0'] },
  optuna: {
    conda: TORCH,
    pip: [
      'optuna==5.1.0',
      'greenlet==3.5.6',
      'scipy==1.18.1',
      'scikit-learn==1.9.1',
      'cloudpickle==3.1.3',
      'pandas==3.1.2',
      'plotly==7.3.0',
    ],
  },
  /** The search's benchmarks: Optuna's samplers, and the surrogate models among the public records. */
  bench: {
    conda: TORCH,
    pip: ['optuna==5.1.0', 'greenlet==3.5.6', 'scipy==1.18.1', 'scikit-learn==1.9.1', 'onnxruntime==1.30.0'],
  },
} satisfies Record<string, Recipe>;

export type PythonEnvironment = keyof typeof RECIPES;

/** The interpreter of the named environment, which is created on first use. Its other programs are beside it. */
export function pythonEnvironment(name: PythonEnvironment): string {
  if (!isInstalled(name)) {
    mkdirSync(HOME, { recursive: true });
    run('flock', [join(HOME, `${name}.lock`), process.execPath, import.meta.filename, 'install-locked', name]);
  }
  return interpreter(name);
}

/** The command that runs uv, with the same releases on offer as for the environments. */
export function uv(...args: string[]): string[] {
  return [join(dirname(pythonEnvironment('science')), 'uv'), ...args, '--quiet', `--exclude-newer=${RELEASED_BEFORE}`];
}

/** The command that runs `argv` in a network namespace that has only loopback. */
export function loopbackOnly(argv: string[], moreNamespaces: string[] = []): string[] {
  return unshared(['--net', ...moreNamespaces], ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...argv]);
}

/** The command that runs Python with real Ray, which can then reach nothing, and leaves no daemon and no file behind. */
export function isolatedRay(args: string[]): string[] {
  const quiet = ['RAY_USAGE_STATS_ENABLED=0', 'RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0'];
  const ownProcesses = ['--pid', '--fork', '--kill-child', '--mount-proc'];
  // Ray keeps its locks in one folder for all users, which only the first of them may write.
  const ownFolder = ['sh', '-c', `export TMPDIR=$(mktemp -d); trap 'rm -rf "$TMPDIR"' EXIT; "$@"`, 'sh'];
  return loopbackOnly([...ownFolder, 'env', ...quiet, pythonEnvironment('ray'), ...args], ownProcesses);
}

const interpreter = (name: PythonEnvironment): string => join(HOME, name, 'bin', 'python');
const stampFile = (name: PythonEnvironment): string => join(HOME, name, '.recipe');
const stamp = (name: PythonEnvironment): string =>
  createHash('sha256')
    .update(JSON.stringify([RECIPES[name], RELEASED_BEFORE]))
    .digest('hex');

function isInstalled(name: PythonEnvironment): boolean {
  return existsSync(stampFile(name)) && readFileSync(stampFile(name), 'utf8') === stamp(name);
}

function install(name: PythonEnvironment): void {
  if (isInstalled(name)) return;
  const recipe: Recipe = RECIPES[name];
  const prefix = join(HOME, name);
  console.error(`Installing the Python environment "${name}" into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  // Most modules are never imported, so each is compiled on first use. But pods use `science`, and cannot write to it.
  const flags = ['--yes', '--quiet', name === 'science' ? '--pyc' : '--no-pyc'];
  run('micromamba', ['create', ...flags, '--prefix', prefix, '--channel', 'conda-forge', ...recipe.conda]);
  if (recipe.pip.length > 0) {
    const options = ['--quiet', `--exclude-newer=${RELEASED_BEFORE}`, '--python', interpreter(name)];
    run(join(prefix, 'bin', 'uv'), ['pip', 'install', ...options, ...recipe.pip]);
  }
  const where = ['-c', 'import site; print(site.getsitepackages()[0])'];
  const libraries = execFileSync(interpreter(name), where, { encoding: 'utf8' }).trim();
  // Under PYTHONDONTWRITEBYTECODE each process would compile them again: seconds for every worker of Ray's.
  writeFileSync(join(libraries, 'cache-bytecode.pth'), 'import sys; sys.dont_write_bytecode = False\n');
  recipe.finish?.(libraries);
  writeFileSync(stampFile(name), stamp(name));
}

/** By default, importing a framework spends a fifth of its time in searching its new objects for garbage. */
function collectLessOften(libraries: string): void {
  writeFileSync(join(libraries, 'collect-less-often.pth'), 'import gc; gc.set_threshold(500_000)\n');
}

function patchRay(libraries: string): void {
  const patch = (path: string, pattern: RegExp, replacement: string): void => {
    const file = join(libraries, 'ray', path);
    const source = readFileSync(file, 'utf8');
    if (!pattern.test(source)) throw new Error(`${file} no longer matches ${pattern}; find where Ray moved it`);
    // The file is a hard link into uv's cache, which other environments share.
    rmSync(file);
    writeFileSync(file, source.replace(pattern, replacement));
  };
  // Ray asks cloud metadata addresses which cloud it is on, even with its usage statistics off.
  patch('_common/usage/usage_lib.py', /^def get_cloud_from_metadata_requests\(.*:\n/m, '$&    return "unknown"\n');
  // On a busy machine it gives up on its own start, and has no setting for this.
  patch('_private/node.py', /(raylet_start_wait_time_s =) 30\b/, '$1 600');
}

/** Output goes to standard error, since a caller's standard output may be data. */
function run(program: string, args: string[]): void {
  try {
    execFileSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2] });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw new Error(`The Python environments need ${program}, which is not on the PATH`, { cause: error });
  }
}

function check(): void {
  const bin = dirname(pythonEnvironment('lint'));
  run(join(bin, 'ruff'), ['check', '.']);
  run(join(bin, 'ruff'), ['format', '--check', '.']);
  run(join(bin, 'mypy'), []);
}

function isEnvironment(name: string | undefined): name is PythonEnvironment {
  return name !== undefined && Object.hasOwn(RECIPES, name);
}

if (import.meta.main) {
  const [command, name] = process.argv.slice(2);
  if (command === 'check') check();
  else if (command === 'path' && isEnvironment(name)) console.log(pythonEnvironment(name));
  else if (command === 'install-locked' && isEnvironment(name)) install(name);
  else {
    console.error(`Usage: python-tools.ts check | path ${Object.keys(RECIPES).join('|')}`);
    process.exitCode = 2;
  }
}
