import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildArguments, PRODUCT_IMAGES, type Recipe } from '../../scripts/recipes.ts';
import type { Cluster } from './cluster.ts';
import { build, docker } from './docker/docker.ts';
import { loadImages } from './docker/transfer.ts';
import { STATE } from './state.ts';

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

/** Builds an image, loads it into the nodes unless it is there, and returns its name. The tag follows the content. */
export async function buildImage(cluster: Cluster, recipe: Recipe): Promise<string> {
  const { engines, baseImages } = cluster.handle;
  const id = await build(engines.builder, buildArguments({ ...recipe, args: { ...baseImages, ...recipe.args } }));
  const name = `localhost/tunelet/${recipe.name}:${id.slice(-12)}`;
  await docker(engines.builder, ['tag', id, name]);
  await loadImages(cluster, [name]);
  return name;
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
