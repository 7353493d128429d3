import { resolve } from 'node:path';
import { ROOT } from './paths.ts';

/** How to build one image. Relative paths start at the checkout, which is also the default context. */
export interface Recipe {
  name: string;
  dockerfile: string;
  context?: string;
  target?: string;
  args?: Record<string, string>;
}

const EXAMPLE = 'examples/fashion-mnist/Dockerfile';

/** The images of a release. The tests build theirs from the same recipes. */
export const PRODUCT_IMAGES = {
  operator: { name: 'tunelet-operator', dockerfile: 'Dockerfile', target: 'operator' },
  sidecar: { name: 'tunelet-sidecar', dockerfile: 'Dockerfile', target: 'sidecar' },
  'fashion-mnist': { name: 'tunelet-fashion-mnist', dockerfile: EXAMPLE, target: 'cpu' },
  'fashion-mnist-cuda': { name: 'tunelet-fashion-mnist-cuda', dockerfile: EXAMPLE, target: 'cuda' },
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
