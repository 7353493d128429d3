// Gets the Fashion-MNIST data set, without root, into a folder where the example looks for it.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { TOOLS } from './paths.ts';
import { attempt, run, say } from './process.ts';

const INSTALLED = '/usr/share/datasets/fashion-mnist';
const UPSTREAM = 'https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master';
/** Of the unpacked contents, which are the same however a source has compressed them. */
const SHA256 = {
  'train-images-idx3-ubyte.gz': 'c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888',
  'train-labels-idx1-ubyte.gz': 'bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9',
  't10k-images-idx3-ubyte.gz': '5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b',
  't10k-labels-idx1-ubyte.gz': '0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34',
};

const isComplete = (folder: string): boolean => Object.keys(SHA256).every((name) => existsSync(join(folder, name)));

/** Returns the folder that holds the data. */
export async function setUpFashionMnist(): Promise<string> {
  const own = join(TOOLS, 'fashion-mnist');
  const found = [process.env.FASHION_MNIST_DIR, INSTALLED, own].find((folder) => folder && isComplete(folder));
  if (found !== undefined) return found;
  say('Fetching Fashion-MNIST (31 MB; Zalando Research, MIT licence) into .tools/fashion-mnist');
  await fetchFashionMnist(own, [fromDebian, fromUpstream]);
  return own;
}

/** Fills an empty scratch folder, and returns the folder in it that has the data and its licence. */
type Source = (scratch: string) => Promise<string>;

/** Tries the sources in turn. `target` appears only when it is complete and checked. */
export async function fetchFashionMnist(target: string, sources: Source[]): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const problems: string[] = [];
  for (const source of sources) {
    const scratch = await mkdtemp(`${target}-`);
    try {
      const folder = await source(scratch);
      await verify(folder);
      await rm(target, { recursive: true, force: true });
      return await rename(folder, target);
    } catch (error) {
      problems.push((error as Error).message);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  const advice = `Put ${Object.keys(SHA256).join(', ')} into a folder, and name it in FASHION_MNIST_DIR.`;
  throw new Error(['Fashion-MNIST could not be fetched.', ...problems, advice].join('\n'));
}

async function verify(folder: string): Promise<void> {
  for (const [name, expected] of Object.entries(SHA256)) {
    const contents = gunzipSync(await readFile(join(folder, name)));
    if (createHash('sha256').update(contents).digest('hex') !== expected)
      throw new Error(`${name} has a wrong checksum`);
  }
}

async function fromDebian(scratch: string): Promise<string> {
  const download = ['download', 'dataset-fashion-mnist'];
  await run(['apt-get', ...download], { cwd: scratch }).catch(async () => {
    // The system's package lists are absent or old, and only root may renew them. These ones are private.
    await mkdir(join(scratch, 'lists/partial'), { recursive: true });
    const apt = ['apt-get', '-o', `Dir::State::Lists=${scratch}/lists`, '-o', `Dir::Cache=${scratch}`];
    await attempt([...apt, 'update']);
    await run([...apt, ...download], { cwd: scratch });
  });
  const archive = (await readdir(scratch)).find((name) => name.endsWith('.deb')) ?? '';
  await run(['dpkg-deb', '--extract', archive, 'files'], { cwd: scratch });
  const folder = join(scratch, 'files', INSTALLED);
  await rename(join(scratch, 'files/usr/share/doc/dataset-fashion-mnist/copyright'), join(folder, 'LICENSE'));
  return folder;
}

async function fromUpstream(scratch: string): Promise<string> {
  for (const path of ['LICENSE', ...Object.keys(SHA256).map((name) => `data/fashion/${name}`)]) {
    const url = `${UPSTREAM}/${path}`;
    const response = await fetch(url).catch((error) => {
      throw new Error(`${url}: ${error.cause?.message ?? error.message}`);
    });
    if (!response.ok) throw new Error(`${url}: status ${response.status}`);
    await writeFile(join(scratch, basename(path)), await response.bytes());
  }
  return scratch;
}
