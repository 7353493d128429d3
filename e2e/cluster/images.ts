import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildArguments, PRODUCT_IMAGES, type Recipe } from '../../scripts/recipes.ts';
import { STATE } from './backend.ts';
import type { Cluster } from './cluster.ts';

const testImage = (name: string): Recipe => ({
  name,
  dockerfile: 'e2e/cluster/images/Dockerfile',
  context: 'e2e/cluster/images',
  target: name,
});

const RECIPES = {
  ...PRODUCT_IMAGES,
  node: testImage('node'),
  python: testImage('python'),
  bare: testImage('bare'),
  prometheus: testImage('prometheus'),
};

/** One file for each image that is known to be up to date, holding its name. */
const LOADED = join(STATE, 'images');

/** Builds an image, loads it into the node unless it is there, and returns its name. The tag follows the content. */
async function buildImage(cluster: Cluster, recipe: Recipe): Promise<string> {
  const { builder } = cluster.backend;
  const scratch = await mkdtemp(join(STATE, 'image-'));
  try {
    const idFile = join(scratch, 'id');
    await builder.build([`--iidfile=${idFile}`, ...buildArguments(recipe)]);
    const id = (await readFile(idFile, 'utf8')).trim().replace('sha256:', '');
    const name = `localhost/tunelet/${recipe.name}:${id.slice(0, 12)}`;
    if (!(await cluster.ctr('images', 'list', '--quiet')).split('\n').includes(name)) {
      const archive = join(scratch, 'image.tar');
      await builder.save(id, name, archive);
      await cluster.ctr('images', 'import', archive);
    }
    return name;
  } finally {
    await rm(scratch, { recursive: true });
  }
}

/** The name of one of the usual images. It is built and loaded on its first use after `forgetImages`. */
export async function image(cluster: Cluster, which: keyof typeof RECIPES): Promise<string> {
  const record = join(LOADED, which);
  if (existsSync(record)) return readFile(record, 'utf8');
  const name = await buildImage(cluster, RECIPES[which]);
  await mkdir(LOADED, { recursive: true });
  await writeFile(record, name);
  return name;
}

export function forgetImages(): Promise<void> {
  return rm(LOADED, { recursive: true, force: true });
}
