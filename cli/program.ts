import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import * as add from './add.ts';
import * as best from './best.ts';
import * as deleting from './delete.ts';
import * as download from './download.ts';
import * as drive from './drive.ts';
import * as exec from './exec.ts';
import * as exporting from './export.ts';
import * as importing from './import.ts';
import * as init from './init.ts';
import * as list from './list.ts';
import * as logs from './logs.ts';
import * as report from './report.ts';
import * as results from './results.ts';
import * as retry from './retry.ts';
import * as run from './run.ts';
import * as submit from './submit.ts';
import * as suspend from './suspend.ts';
import * as ui from './ui.ts';
import * as validate from './validate.ts';
import * as watch from './watch.ts';

const COMMANDS = [
  init,
  validate,
  run,
  exec,
  submit,
  list,
  watch,
  ui,
  results,
  best,
  logs,
  download,
  report,
  suspend,
  retry,
  add,
  exporting,
  deleting,
  importing,
  drive,
];
const INVALID_INPUT = 2;

const program = new Command('tunelet')
  .description('Hyperparameter tuning on Kubernetes, and on this machine from the same file.')
  .version(manifest.version)
  .exitOverride();
for (const command of COMMANDS) command.register(program);

// A reader such as `head` may exit first, which must not end a run.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

/** kubectl reads `-n=team` as `-n team`, and commander as `-n =team`. */
function asKubectlReads(argv: string[]): string[] {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  return argv.map((word, index) => (index < end ? word.replace(/^(-[no])=(?=.)/s, '$1') : word));
}

try {
  await program.parseAsync(asKubectlReads(process.argv));
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : INVALID_INPUT;
  else if ((error as NodeJS.ErrnoException).code !== 'EPIPE') {
    const { message, stack, exitCode } = error as Error & { exitCode?: number };
    const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
    process.stderr.write(`tunelet: ${isBug ? stack : message}\n`);
    process.exitCode = exitCode ?? 1;
  }
}
