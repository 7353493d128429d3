// Bundles the package into dist/. Each file is put in place by a rename, so a build is safe beside running tests.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, extname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { type BuildOptions, build } from 'esbuild';
import { type BundledPackage, packagesOf } from './bundled-packages.ts';
import { noticesFor } from './notices.ts';
import { ROOT, TOOLS } from './paths.ts';
import { sbomFor } from './sbom.ts';

type Files = Map<string, Buffer | Uint8Array>;

const DIST = join(ROOT, 'dist');
const TYPED_ENTRIES = ['cli/library.ts', 'trial-runner/tfjs/index.ts'];
const NODE_BUNDLES = {
  'cli.js': 'cli/main.ts',
  'library.js': 'cli/library.ts',
  'tfjs.js': 'trial-runner/tfjs/index.ts',
  'operator.js': 'operator/cluster/main.ts',
  'search-thread.js': 'operator/search/thread.ts',
  'sidecar.js': 'trial-runner/sidecar/main.ts',
  'hosts/node-host.mjs': 'trial-runner/node/main.ts',
};

const FOR_NODE: BuildOptions = {
  platform: 'node',
  format: 'esm',
  target: 'node24',
  external: ['@tensorflow/*'],
  // Bundled CommonJS packages call require() for Node's own modules, which an ES module lacks.
  banner: {
    js: "import { createRequire as tuneletCreateRequire } from 'node:module'; const require = tuneletCreateRequire(import.meta.url);",
  },
};
const FOR_BROWSER: BuildOptions = { platform: 'browser', format: 'iife', target: 'es2022', minify: true };

// V8 keeps a script's source in memory, at two bytes a character once a single comment in it is not ASCII.
const LEAN: BuildOptions = { minifyWhitespace: true, lineLimit: 160 };
const OVERRIDES: Record<string, BuildOptions> = {
  // What the command imports on demand, such as the Kubernetes client, is then not even parsed at each start.
  'cli.js': { ...LEAN, splitting: true, chunkNames: 'cli-[name]-[hash]' },
  'operator.js': { ...LEAN, alias: { undici: './scripts/without-undici.ts' } },
  'sidecar.js': LEAN,
  // The host runs on whichever Node the user's image has.
  'hosts/node-host.mjs': { target: 'node18' },
};

/** The bundles that each Dockerfile target copies. Each image gets a bill of materials of its own. */
const IMAGE_BUNDLES = {
  'tunelet-operator': ['operator.js', 'search-thread.js'],
  'tunelet-sidecar': ['sidecar.js', 'hosts/node-host.mjs'],
  'tunelet-tfjs': ['tfjs.js'],
};

/** By bundle: the source files whose code is in it. */
const bundleInputs = new Map<string, string[]>();

async function bundle(name: string, entry: string, options: BuildOptions): Promise<Files> {
  const { outputFiles, metafile } = await build({
    ...options,
    absWorkingDir: ROOT,
    entryPoints: [{ in: entry, out: name.slice(0, -extname(name).length) }],
    outdir: DIST,
    outExtension: { '.js': extname(name) },
    bundle: true,
    write: false,
    metafile: true,
    legalComments: 'none',
    logLevel: 'warning',
  });
  bundleInputs.set(
    name,
    Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)),
  );
  // The entry comes first. It is put in place last, when the files that it imports are there.
  return new Map(outputFiles.toReversed().map(({ path, contents }) => [relative(DIST, path), contents]));
}

/** The licences and the bills of materials. An audit of the installed package cannot see what is inside a bundle. */
function inventories(): Files {
  const packagesIn = (bundles: string[]): BundledPackage[] =>
    packagesOf(bundles.flatMap((name) => bundleInputs.get(name) ?? []));
  const all = [...bundleInputs.keys()];
  const files: Files = new Map([['THIRD-PARTY-LICENSES.txt', Buffer.from(noticesFor(packagesIn(all)))]]);
  for (const [product, bundles] of Object.entries({ tunelet: all, ...IMAGE_BUNDLES })) {
    files.set(`sbom/${product}.cdx.json`, Buffer.from(sbomFor(product, packagesIn(bundles))));
  }
  return files;
}

async function filesUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => relative(folder, join(entry.parentPath, entry.name)));
}

async function readFolder(folder: string, into: string, keep: (path: string) => boolean = () => true): Promise<Files> {
  const files: Files = new Map();
  for (const path of (await filesUnder(folder)).filter(keep)) {
    files.set(join(into, path), await readFile(join(folder, path)));
  }
  return files;
}

/** The host and the Python package share a folder, so a trial can import both with nothing installed. */
function pythonFiles(folder: string, into: string): Promise<Files> {
  const notShipped = /(^|\/)(tests?|fixtures|__pycache__|\.[^/]+)\/|(^|\/)(test_[^/]*|conftest|[^/]*_test)\.py$|\.ts$/;
  return readFolder(join(ROOT, folder), into, (path) => !notShipped.test(path));
}

async function declarations(scratch: string): Promise<Files> {
  const files = TYPED_ENTRIES.map((entry) => join(ROOT, entry));
  const outDir = join(scratch, 'types');
  // `npm run lint` checks the types; this only emits the declarations.
  const compilerOptions = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true };
  const project = {
    extends: join(ROOT, 'tsconfig.json'),
    compilerOptions: { ...compilerOptions, rootDir: ROOT, outDir },
    include: [],
    files,
  };
  await writeFile(join(scratch, 'tsconfig.json'), JSON.stringify(project));
  await promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), ['--project', scratch]).catch((error) => {
    throw new Error(`tsc could not write the declarations:\n${error.stdout}${error.stderr}`);
  });
  return readFolder(outDir, 'types');
}

async function install(name: string, contents: Buffer | Uint8Array, scratch: string): Promise<void> {
  const target = join(DIST, name);
  if (existsSync(target) && (await readFile(target)).equals(contents)) return;
  const draft = join(scratch, 'draft');
  await writeFile(draft, contents, { mode: name === 'cli.js' ? 0o755 : 0o644 });
  await mkdir(dirname(target), { recursive: true });
  await rename(draft, target);
}

await mkdir(TOOLS, { recursive: true });
const scratch = await mkdtemp(join(TOOLS, 'build-'));
try {
  const parts = await Promise.allSettled([
    ...Object.entries(NODE_BUNDLES).map(([name, entry]) => bundle(name, entry, { ...FOR_NODE, ...OVERRIDES[name] })),
    bundle('report.js', 'ui/browser/report.tsx', FOR_BROWSER),
    bundle('page.js', 'ui/browser/app.tsx', FOR_BROWSER),
    pythonFiles('trial-runner/python', 'hosts/python'),
    pythonFiles('python/tunelet', 'hosts/python/tunelet'),
    readFolder(join(ROOT, 'cli/scaffold/python/ast'), 'ast', (path) => path.endsWith('.py')),
    declarations(scratch),
  ]);
  const files: Files = new Map(parts.flatMap((part) => (part.status === 'fulfilled' ? [...part.value] : [])));
  for (const [name, contents] of inventories()) files.set(name, contents);
  for (const [name, contents] of files) await install(name, contents, scratch);

  const failures = parts.filter((part) => part.status === 'rejected');
  for (const { reason } of failures) console.error(reason.message);
  if (failures.length > 0) process.exitCode = 1;
  else {
    const stale = (await filesUnder(DIST)).filter((name) => !files.has(name) && !name.includes('__pycache__'));
    for (const name of stale) await rm(join(DIST, name), { force: true });
    console.error(`Built ${files.size} files in dist/`);
  }
} finally {
  await rm(scratch, { recursive: true });
}
