// Installs @tensorflow/tfjs-node-gpu, and gives it its native binding. It is not a development dependency, because its
// installer downloads TensorFlow, and an npm without `allowScripts` would run that for every install from a git URL.
import { existsSync, realpathSync } from 'node:fs';
import { mkdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, relative } from 'node:path';
import { setUpFashionMnist } from './fashion-mnist.ts';
import { condaPrograms } from './packages.ts';
import { ROOT, TOOLS } from './paths.ts';
import { attempt, onPath, reportFailure, run, say } from './process.ts';

const NAME = '@tensorflow/tfjs-node-gpu';
const HOME = join(TOOLS, 'tensorflow-binding');
const PACKAGE = join(HOME, 'node_modules', NAME);
const BINDING_FOLDER = join(PACKAGE, 'lib/napi-v8');
const BINDING = join(BINDING_FOLDER, 'tfjs_binding.node');
/** 2.19 needs a newer libstdc++ than Debian 12 has. */
const CPU_LIBRARY = 'libtensorflow=2.18.0=cpu*';
const CUDA_PACKAGES = join(ROOT, 'examples/fashion-mnist/cuda-packages.txt');

/** Returns whether native TensorFlow works. If it is not available, this says why, and trainers use a slower backend. */
export async function setUpTensorFlow(): Promise<boolean> {
  try {
    await installPackage();
    if (await bindingLoads()) return true;
    await (onPath('micromamba') ? buildOnCondaLibrary() : runPackageInstaller());
    await run([process.execPath, '--eval', `require(${JSON.stringify(BINDING)})`]);
    say('Native TensorFlow is ready');
    return true;
  } catch (error) {
    say('Native TensorFlow is not available here, so training will use a slower backend. The cause:');
    // node-gyp ends with a dozen lines about itself, which would push the cause out.
    const lines = (error as Error).message
      .split('\n')
      .filter((line) => !line.startsWith('gyp ') || line.includes('Error:'));
    console.error(lines.slice(-12).join('\n'));
    say('To get it, install micromamba, g++, make and python3, and run this again');
    return false;
  }
}

/** Outside node_modules, so that the binding outlives `npm ci`, and linked into it. */
async function installPackage(): Promise<void> {
  const shared = join(ROOT, 'node_modules/@tensorflow/tfjs');
  const version = await versionIn(shared);
  if ((await versionIn(PACKAGE)) !== version) {
    say(`Installing ${NAME}`);
    // The binding has to register with the same TensorFlow.js that the kit loads.
    const manifest = {
      dependencies: { [NAME]: version, '@tensorflow/tfjs': `file:${relative(HOME, shared)}` },
      overrides: { '@tensorflow/tfjs': '$@tensorflow/tfjs' },
    };
    await mkdir(HOME, { recursive: true });
    await writeFile(join(HOME, 'package.json'), JSON.stringify(manifest));
    await run(['npm', 'install', '--ignore-scripts', '--no-audit', '--no-fund', `--prefix=${HOME}`], { cwd: HOME });
  }
  const link = join(ROOT, 'node_modules', NAME);
  if (existsSync(link) && realpathSync(link) === realpathSync(PACKAGE)) return;
  await rm(link, { recursive: true, force: true });
  await symlink(relative(dirname(link), PACKAGE), link);
}

function versionIn(folder: string): Promise<string | undefined> {
  return readFile(join(folder, 'package.json'), 'utf8').then(
    (text) => JSON.parse(text).version,
    () => undefined,
  );
}

async function bindingLoads(): Promise<boolean> {
  if (!existsSync(BINDING)) return false;
  return (await attempt([process.execPath, '--eval', `require(${JSON.stringify(BINDING)})`])).code === 0;
}

async function condaLibrary(): Promise<string> {
  if ((await attempt(['nvidia-smi', '--list-gpus'])).code === 0) {
    try {
      const lines = (await readFile(CUDA_PACKAGES, 'utf8')).split('\n');
      const packages = lines.filter((line) => /^\w/.test(line));
      return dirname(await condaPrograms('tensorflow', packages));
    } catch (error) {
      say(`The CUDA build of TensorFlow did not install, so this takes the CPU build: ${(error as Error).message}`);
    }
  }
  return dirname(await condaPrograms('tensorflow', [CPU_LIBRARY]));
}

async function buildOnCondaLibrary(): Promise<void> {
  const prefix = await condaLibrary();
  say(`Compiling the binding of ${NAME}`);
  const deps = join(PACKAGE, 'deps');
  await rm(deps, { recursive: true, force: true });
  await symlink(relative(PACKAGE, prefix), deps);
  const gyp = [process.execPath, join(ROOT, 'node_modules/node-gyp/bin/node-gyp.js'), 'rebuild', '--jobs=max'];
  const variables = ['--module_name=tfjs_binding', `--module_path=${BINDING_FOLDER}`, '--napi_build_version=8'];
  await run([...gyp, ...variables], { cwd: PACKAGE, env: nodeHeaders() });
}

/** npm's own `nodedir` setting may name another Node's headers, and overrides a flag. Without one, they are fetched. */
function nodeHeaders(): Record<string, string> {
  const places = [
    join(ROOT, `node_modules/node/node_modules/node-${process.platform}-${process.arch}`),
    dirname(dirname(process.execPath)),
  ];
  const found = places.find((place) => existsSync(join(place, 'include/node/node_api.h')));
  return found === undefined ? {} : { npm_config_nodedir: found };
}

async function runPackageInstaller(): Promise<void> {
  say(`There is no micromamba, so the installer of ${NAME} downloads TensorFlow 2.9`);
  const PATH = [join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const build = process.platform === 'linux' && onPath('nvidia-smi') ? 'gpu' : 'cpu';
  await run([process.execPath, 'scripts/install.js', build, 'download'], {
    cwd: PACKAGE,
    env: { PATH, ...nodeHeaders() },
  });
}

if (import.meta.main) {
  await setUpTensorFlow();
  await setUpFashionMnist().catch(reportFailure);
}
