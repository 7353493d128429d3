// `npm run images`: builds the release's images with docker, podman or buildah, and pushes them on request.
import { join } from 'node:path';
import { Command, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { ROOT } from './paths.ts';
import { onPath, reportFailure, run, say } from './process.ts';
import { buildArguments, PRODUCT_IMAGES } from './recipes.ts';

const BUILDERS = ['docker', 'podman', 'buildah'];

interface Options {
  registry: string;
  tag: string;
  push?: boolean;
  only: (keyof typeof PRODUCT_IMAGES)[];
  builder?: string;
  platform: string;
  buildArg?: string[];
}

async function main({ registry, tag, push, only, builder = BUILDERS.find(onPath), platform, buildArg = [] }: Options) {
  if (!builder) throw new Error(`Building images needs one of ${BUILDERS.join(', ')} on PATH`);
  await run([process.execPath, join(ROOT, 'scripts/build.ts')], { show: true });
  for (const recipe of only.map((which) => PRODUCT_IMAGES[which])) {
    const name = `${registry.replace(/\/$/, '')}/${recipe.name}:${tag}`;
    const flags = [`--tag=${name}`, `--platform=${platform}`, ...buildArg.map((setting) => `--build-arg=${setting}`)];
    say(`Building ${name}`);
    await run([builder, 'build', ...flags, ...buildArguments(recipe)], { show: true });
    if (push) await run([builder, 'push', name], { show: true });
  }
  const values = `--set images.registry=${registry}${tag === manifest.version ? '' : ` --set-string images.tag=${tag}`}`;
  const install = `helm install tunelet charts/tunelet --namespace tunelet-system --create-namespace ${values}`;
  say(push ? `Pushed. To install:\n${install}` : 'Built. With --push they go to the registry.');
}

const names = Object.keys(PRODUCT_IMAGES);
await new Command('npm run images --')
  .requiredOption('--registry <prefix>', 'where the images go, such as registry.example/ml')
  .option('--tag <tag>', 'their tag', manifest.version)
  .option('--push', 'push each image')
  .addOption(new Option('--only <images...>', 'which to build').choices(names).default(names))
  .option('--builder <program>', `by default the first of ${BUILDERS.join(', ')} on PATH`)
  .option('--platform <platform>', "the cluster's platform, which may not be this machine's", 'linux/amd64')
  .option('--build-arg <settings...>', 'such as NODE_IMAGE=mirror.example/node:24-bookworm-slim')
  .action(main)
  .parseAsync()
  .catch(reportFailure);
