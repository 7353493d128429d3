import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { HOST_ENV } from '../../protocol/host.ts';
import type { Exit, SpawnRequest } from '../contract.ts';
import { type ManagedChild, UNKILLABLE_SECONDS } from './child.ts';
import { abortTree, signalTree, TAG_VARIABLE } from './process-tree.ts';
import { Watchdog } from './watchdog.ts';

/** A process that escaped both its group and its tag may keep the pipes open for ever. */
const PIPE_DRAIN_MS = 2000;
/** A dying process may fork once more, and one in the kernel may take a while to exit. */
const KILL_ROUNDS = 100;

export interface LocalOptions {
  /** The launch folder. */
  cwd: string;
  /** Overrides this process's environment. */
  env?: Record<string, string | undefined>;
}

let watchdog: Watchdog | undefined;

function unstarted(exit: Promise<Exit>): ManagedChild {
  return { exited: exit, kill() {}, throttle() {}, async share() {} };
}

const startError = (error: unknown): Exit => ({ error: (error as NodeJS.ErrnoException).code ?? String(error) });

/** Each child gets a session of its own, so the terminal's Ctrl-C reaches only Tunelet, which decides when to save. */
export function localSpawner({ cwd, env }: LocalOptions): (request: SpawnRequest) => ManagedChild {
  const inherited = { ...process.env, ...env };
  return (request) => {
    watchdog ??= new Watchdog();
    const kind = HOST_ENV.socket in request.env ? 'host' : 'command';
    const [program = '', ...args] = request.argv;
    const tag = watchdog.newTag();
    const variables = { ...request.defaults, ...inherited, ...request.env, [TAG_VARIABLE]: tag } as NodeJS.ProcessEnv;
    for (const [name, entry] of Object.entries(request.prefixes ?? {}))
      variables[name] = variables[name] ? `${entry}:${variables[name]}` : entry;
    let child: ChildProcess;
    try {
      // The `node` on the PATH may be older than the one that runs Tunelet, or missing.
      child = spawn(kind === 'host' && program === 'node' ? process.execPath : program, args, {
        cwd,
        env: variables,
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe'],
      });
    } catch (error) {
      return unstarted(Promise.resolve(startError(error)));
    }
    const { pid } = child;
    if (pid === undefined) return unstarted(new Promise((done) => child.once('error', (e) => done(startError(e)))));
    return manage(child, { pid, tag, startedAt: performance.now() }, request, watchdog.watch(kind, pid));
  };
}

function manage(
  child: ChildProcess,
  tree: Parameters<typeof signalTree>[0],
  request: SpawnRequest,
  release: () => void,
): ManagedChild {
  const streams = (['stdout', 'stderr'] as const).map((name) =>
    child[name]?.on('data', (chunk: Buffer) => request.onOutput(chunk, name)),
  );
  let state: 'running' | 'ending' | 'gone' = 'running';
  const stopThrottling = (): void => {
    state = 'ending';
    for (const stream of streams) stream?.resume();
  };
  const closed = Promise.all(streams.map((stream) => new Promise((resolve) => stream?.once('close', resolve))));
  const ended = Promise.withResolvers<Exit>();
  child.once('exit', (code, signal) => ended.resolve(signal ? { signal } : { code: code ?? undefined }));
  let giveUp: NodeJS.Timeout | undefined;
  const exited = ended.promise.then(async (exit) => {
    stopThrottling();
    for (let round = 0; round < KILL_ROUNDS && signalTree(tree, 'SIGKILL'); round++) await delay(10);
    state = 'gone';
    clearTimeout(giveUp);
    child.unref();
    release();
    const timer = setTimeout(() => setImmediate(() => streams.map((stream) => stream?.destroy())), PIPE_DRAIN_MS);
    await closed;
    clearTimeout(timer);
    return exit;
  });
  return {
    exited,
    kill(signal) {
      if (state === 'gone') return;
      stopThrottling();
      if (signal === 'SIGABRT') void abortTree(tree).then(() => state === 'gone' || signalTree(tree, 'SIGKILL'));
      else signalTree(tree, signal);
      if (signal !== 'SIGTERM') giveUp ??= setTimeout(() => ended.resolve({ signal }), 1000 * UNKILLABLE_SECONDS);
    },
    throttle(paused) {
      if (state === 'running') for (const stream of streams) paused ? stream?.pause() : stream?.resume();
    },
    // It runs as this user.
    async share() {},
  };
}
