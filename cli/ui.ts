import { once } from 'node:events';
import type { Command } from 'commander';
import { browserScript } from './browser-script.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import { type KubeOptions, withKubeOptions } from './kube-options.ts';
import { CATALOG_HELP } from './list.ts';
import { Catalog } from './readers/catalog.ts';
import { openSource } from './readers/page-source.ts';
import { wholeNumberUpTo } from './whole-number.ts';

export function register(program: Command): void {
  withKubeOptions(program.command('ui').description('serve a live page on this machine, and print its address'))
    .argument('[experiments...]', CATALOG_HELP)
    .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', wholeNumberUpTo(65_535), 0)
    .action(serve);
}

async function serve(targets: string[], options: KubeOptions & { port: number }): Promise<void> {
  const catalog = await Catalog.open(targets, options);
  try {
    const { startServer } = await import('../ui/server/server.ts');
    const server = await startServer({
      port: options.port,
      script: browserScript('page.js'),
      list: () => catalog.list(),
      open: (id) => (catalog.has(id) ? openSource(id, options) : Promise.reject(new Error(`${id} is not in the list`))),
    }).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EADDRINUSE' && error.code !== 'EACCES') throw error;
      throw new InputError(`--port: ${options.port} cannot be used (${error.code}); leave it out to get a free one`);
    });
    const interrupted = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
    console.log(server.url);
    console.error('Open this address, and keep it to yourself: whoever has it can act as you. Ctrl-C ends the page.');
    printWarnings((await catalog.list()).problems);
    await interrupted;
    await server.close();
  } finally {
    catalog.close();
  }
}
