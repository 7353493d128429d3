import { Worker } from 'node:worker_threads';

// A main thread in a busy loop answers nothing, so a second thread reads its stack through V8's inspector.

/** Without a time limit, a short trial does not pay for the thread. */
const LATE_START_MS = 1000;

interface Address {
  socket: string;
  id: string;
  hostUrl: string;
}

/** Its source is all that the thread gets, so it may use nothing outside itself. */
function serveStack(load: (name: string) => unknown, { socket, id, hostUrl }: Address): void {
  const { Session } = load('node:inspector') as typeof import('node:inspector');
  const { connect } = load('node:net') as typeof import('node:net');
  const { readdirSync, readFileSync } = load('node:fs') as typeof import('node:fs');
  const session = new Session();
  // For what is under way, and may be slow on a busy machine.
  const patience = 6000;
  const within = <T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> =>
    Promise.race([work, new Promise<undefined>((late) => setTimeout(() => late(undefined), milliseconds))]);
  const evaluate = (expression: string): Promise<string> =>
    new Promise((done) =>
      session.post('Runtime.evaluate', { expression }, (_, answer) => done(String(answer?.result.value))),
    );
  const frames = async (): Promise<string> => {
    const lines = (await evaluate('(Error.stackTraceLimit = 30, new Error().stack)')).split('\n').slice(2);
    const own = lines.filter((line) => !line.includes(hostUrl) && !/[ (]node:internal/.test(line));
    return own.some((line) => !/[ (]node:|<anonymous>\)?$/.test(line)) ? own.join('\n') : '';
  };
  const killChildren = (parent: number): void => {
    for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
      try {
        const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
        if (Number(stat.slice(stat.lastIndexOf(')')).split(' ')[2]) !== parent) continue;
        killChildren(pid);
        process.kill(pid, 'SIGKILL');
      } catch {
        // It has exited.
      }
    }
  };

  async function describe(): Promise<string> {
    session.connectToMainThread();
    const asked = frames();
    let stack = await within(2000, asked);
    if (stack === undefined && process.platform === 'linux') {
      // V8 answers only from JavaScript. A wait for a child process returns there once the child is dead.
      // It then has to stand still, or it may fail and exit before this thread has passed its answer on.
      void evaluate(`Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${patience})`);
      killChildren(process.pid);
      stack = await within(patience, asked);
    }
    if (stack === undefined) return 'The main thread is blocked in native code, where Node gives no stack.';
    if (stack) return `Stack of the main thread:\n${stack}`;

    const open = await evaluate('[...new Set(process.getActiveResourcesInfo())].join(", ")');
    // A loop that sleeps between its checks shows itself when it next wakes.
    let hasWoken = false;
    const paused = new Promise<string>((done) =>
      session.on('Debugger.paused', async () => {
        hasWoken = true;
        const own = await frames();
        if (own) done(own);
        else session.post('Debugger.stepInto');
      }),
    );
    await within(patience, new Promise((enabled) => session.post('Debugger.enable', enabled)));
    session.post('Debugger.pause');
    stack = (await within(1500, paused)) ?? (hasWoken ? await within(patience, paused) : undefined);
    const idle = `The main thread is idle, and awaits a promise. Still open: ${open}.`;
    return stack ? `${idle} It last ran:\n${stack}` : idle;
  }

  const runner = connect(socket).on('error', () => {});
  runner.write(`${id}\n`);
  runner.once('data', () => void describe().then((text) => runner.end(text)));
}

/** Where Node has no threads or no inspector, only the stack is lost. */
export function startStackThread(address: Omit<Address, 'hostUrl'>, atOnce: boolean): void {
  const source = `(${serveStack})(require, ${JSON.stringify({ ...address, hostUrl: import.meta.url })})`;
  const start = (): void => {
    try {
      // It loads none of the user's `--import` or `--require`.
      const thread = new Worker(source, { eval: true, env: {}, execArgv: [], stdout: true, stderr: true });
      thread.on('error', () => {}).unref();
    } catch {}
  };
  if (atOnce) start();
  else setTimeout(start, LATE_START_MS).unref();
}
