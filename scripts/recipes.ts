import { resolve } from 'node:path';
import { ROOT } from './paths.ts';

/** How to build one image. Relative paths start at the checkout, which is also the default context. */
export interface Recipe {
  name: string;
  dockerfile: string;
  context?: string;
  target?: string;
  args?: Record<string, string>;
  /** Set when it is made for some platforms only. */
  platforms?: string[];
}

export const AMD64 = 'linux/amd64';
export const ARM64 = 'linux/arm64';

const EXAMPLE = { dockerfile: 'examples/fashion-mnist/Dockerfile', platforms: [AMD64] };

/** The images of a release. The tests build theirs from the same recipes. */
export const PRODUCT_IMAGES = {
  operator: { name: 'tunelet-operator', dockerfile: 'Dockerfile', target: 'operator' },
  sidecar: { name: 'tunelet-sidecar', dockerfile: 'Dockerfile', target: 'sidecar' },
  'fashion-mnist': { name: 'tunelet-fashion-mnist', ...EXAMPLE, target: 'cpu' },
  'fashion-mnist-cuda': { name: 'tunelet-fashion-mnist-cuda', ...EXAMPLE, target: 'cuda' },
} satisfies Record<string, Recipe>;

/** The arguments after `build`, which docker, podman and buildah share. */
export function buildArguments({ dockerfile, context = '.', target, args = {} }: Recipe): string[] {
  return [
    `--file=${resolve(ROOT, dockerfile)}`,
    ...(target ? [`--target=${target}`] : []),
    ...Object.entries(args).map(([name, value]) => `--build-arg=${name}=${value}`),
    resolve(ROOT, context),
  ];
}
