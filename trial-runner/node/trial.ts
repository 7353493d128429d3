import type { HostReply, Start } from '../protocol/host.ts';
import type { Context } from './trainable.ts';

/** A class or a function, as the host drives it. */
export interface Driver {
  loaded: Extract<HostReply, { type: 'loaded' }>;
  /** False when the process cannot take this trial. */
  start(request: Start): Promise<boolean>;
  step(): Promise<HostReply>;
  /** False when nothing was saved. */
  save(dir: string): Promise<boolean>;
  export(dir: string): Promise<void>;
  end(): Promise<void>;
  cleanup(): Promise<void>;
}

const launchEnv = { ...process.env };

/** The trial that the process is running: its context, variables and working directory. */
export class CurrentTrial {
  iteration = 0;
  stopped = false;
  request: Start | undefined;

  enter(request: Start): void {
    for (const name of Object.keys({ ...this.request?.defaults, ...this.request?.env })) {
      if (launchEnv[name] === undefined) delete process.env[name];
      else process.env[name] = launchEnv[name];
    }
    for (const [name, value] of Object.entries(request.defaults)) process.env[name] = launchEnv[name] ?? value;
    Object.assign(process.env, request.env);
    process.chdir(request.context.logDir);
    this.request = request;
    this.iteration = 0;
    this.stopped = false;
  }

  /** A live view, since a reused instance keeps the one that its `setup` got. */
  context(): Context {
    const trial = this;
    const given = (): Start['context'] => (trial.request as Start).context;
    return {
      get trialId() {
        return given().trialId;
      },
      get seed() {
        return given().seed;
      },
      get logDir() {
        return given().logDir;
      },
      get sharedDir() {
        return given().sharedDir;
      },
      get iteration() {
        return trial.iteration;
      },
      stop() {
        trial.stopped = true;
      },
    };
  }
}
