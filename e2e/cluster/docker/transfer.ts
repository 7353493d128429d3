// Moves images from the engine that built them to where they run.
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cluster } from '../cluster.ts';
import { pathOnNodes, STATE } from '../state.ts';
import { docker, type Engine, hasImage } from './docker.ts';
import type { Engines } from './engines.ts';

async function withArchive(builder: Engine, names: string[], use: (file: string) => Promise<unknown>): Promise<void> {
  const file = join(STATE, `images-${randomUUID()}.tar`);
  try {
    await docker(builder, ['save', `--output=${file}`, ...names]);
    await use(file);
  } finally {
    await rm(file, { force: true });
  }
}

export async function copyToNodesEngine({ builder, nodes }: Engines, name: string): Promise<void> {
  if (await hasImage(nodes, name)) return;
  await withArchive(builder, [name], (file) => docker(nodes, ['load', `--input=${file}`]));
}

/** Loads the images into each of the nodes that lacks one of those names. */
export async function loadImages(cluster: Cluster, names: string[], nodes = cluster.nodes): Promise<void> {
  const lists = await Promise.all(nodes.map((node) => node.ctr('images', 'list', '--quiet')));
  const lacking = nodes.filter((_, index) => names.some((name) => !lists[index]?.split('\n').includes(name)));
  if (lacking.length === 0) return;
  await withArchive(cluster.handle.engines.builder, names, (file) =>
    Promise.all(lacking.map((node) => node.ctr('images', 'import', pathOnNodes(file)))),
  );
}
