import { finished } from 'node:stream/promises';
import { isMainThread } from 'node:worker_threads';
import { VOLUME_PATH } from '../protocol/layout.ts';
import { receiptLine } from '../protocol/receipt.ts';
import { errorText } from '../runner/outcomes.ts';
import { readConfig } from './config.ts';
import { serve } from './serve.ts';
import { runServerThread } from './server-thread.ts';

const USAGE = `Usage:
  sidecar.js                 run a pod's trials, as its environment says
  sidecar.js pack PATH       write a tar of a file or folder under ${VOLUME_PATH} to standard output,
                             and exit when standard input ends
  sidecar.js pack PATH NAME  the same, with only the attempts' files of that name
  sidecar.js list PATH       the same, with an empty folder for each experiment's folder in PATH that has a record
  sidecar.js unpack PATH BYTES SHA256
                             add the files of the tar on standard input to that folder
  sidecar.js hold SECONDS    do nothing for that long, so that pack can be run in the pod`;

async function main([command, argument, ...rest]: string[]): Promise<number> {
  if (command === undefined) {
    await serve(readConfig(process.env, import.meta.dirname));
  } else if (command === 'pack' && argument !== undefined && rest.length <= 1) {
    const { pack } = await import('./pack.ts');
    process.stderr.write(receiptLine(await pack(VOLUME_PATH, argument, process.stdout, rest[0])));
    await finished(process.stdin.resume());
  } else if (command === 'list' && argument !== undefined && rest.length === 0) {
    const { list } = await import('./pack.ts');
    process.stderr.write(receiptLine(await list(VOLUME_PATH, argument, process.stdout)));
    await finished(process.stdin.resume());
  } else if (command === 'unpack' && argument !== undefined && rest.length === 2) {
    const { unpack } = await import('./unpack.ts');
    process.umask(0);
    await unpack(VOLUME_PATH, argument, process.stdin, { bytes: Number(rest[0]), sha256: rest[1] ?? '' });
  } else if (command === 'hold' && /^\d{1,6}$/.test(argument ?? '') && rest.length === 0) {
    await new Promise((done) => {
      process.once('SIGTERM', done);
      setTimeout(done, 1000 * Number(argument));
    });
  } else {
    console.error(USAGE);
    return 2;
  }
  return 0;
}

if (isMainThread) {
  const code = await main(process.argv.slice(2)).catch((error) => {
    console.error(errorText(error));
    return 1;
  });
  // The pod keeps its GPU until this process is gone, so it exits without waiting for open handles.
  process.stdout.write('', () => process.exit(code));
} else await runServerThread();
