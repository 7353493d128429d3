import type { HostReply, HostRequest } from '../protocol/host.ts';
import type { Notice, Outcome, Report } from '../protocol/notices.ts';
import type { Assignment, Order, Settings } from '../protocol/orders.ts';

export interface Exit {
  code?: number;
  signal?: string;
  /** Why the program could not be started, such as `ENOENT`. */
  error?: string;
  /** The kernel killed it for memory. */
  outOfMemory?: boolean;
  /** Its whole container ended, so `code` and `signal` are unknown. */
  lost?: boolean;
  /** In a trial over several pods: the one that it ran in. */
  rank?: number;
  /** Set in place of all else when the pods do not see the same checkpoint: what one of them misses. */
  unseen?: string;
}

export interface SpawnRequest {
  argv: string[];
  /**
   * Added to the environment of the trainable's container, or of this machine. `defaults` never replace a variable that
   * is set there.
   */
  env: Record<string, string>;
  defaults?: Record<string, string>;
  /** Each goes before the entries that its variable, a list such as `PATH`, already has. */
  prefixes?: Record<string, string>;
  onOutput(chunk: Buffer, stream: 'stdout' | 'stderr'): void;
}

/** `SIGABRT` makes each Python process print its stack, and is followed by `SIGKILL`. */
export type KillSignal = 'SIGTERM' | 'SIGKILL' | 'SIGABRT';

export interface Child {
  /** Signals the process and all that it started. */
  kill(signal: KillSignal): void;
  /** Resolves after the last output, once all that it started has been killed too. Never rejects. */
  exited: Promise<Exit>;
}

/** Starts programs in the launch folder, where the trainable lives: in its container, or on this machine. */
export type Spawner = (request: SpawnRequest) => Child;

/** A folder's files, each with its size. */
export type Files = [name: string, size: number][];

/** What the command needs in a pod that has no runner. The paths are the same in every pod. */
export interface Surroundings {
  controlDir: string;
  config: string;
  /** They have to exist. */
  folders: string[];
  /** The command starts only once these files are visible. */
  checkpoint?: { dir: string; files: Files };
}

/** The command in another pod. A process on this machine shares the runner's folders, and needs neither method. */
export interface PeerChild extends Child {
  /** As `ControlFolder.answer`. */
  answer?(number: number, dir: string): void;
  /** What its pod sees in `dir`, once that is readable by any user. */
  filesIn?(dir: string): Promise<Files>;
}

/** The pods of a trial that spans several. The runner is in that of rank 0. */
export interface Group {
  /** By rank. */
  addresses: string[];
  /** For the ranks' rendezvous, at the first address. */
  port: number;
  /** From rank 1 on, each starts the command in its pod. */
  peers: ((request: SpawnRequest, surroundings: Surroundings) => PeerChild)[];
}

/** Output of the pod of that rank, by default 0. */
export type Sink = (chunk: Buffer, rank?: number) => void;

/** A Node or Python process, or the adapter that makes a command look like one. */
export interface Host {
  /** `loaded`, `failed` or `exited`. */
  ready: Promise<HostAnswer>;
  /** One at a time. Never rejects. `exit` is answered by `exited`. */
  call(request: HostRequest): Promise<HostAnswer>;
  kill(): void;
  /** Kills it, and resolves with where it was: its stacks, or else the end of its output. */
  abort(): Promise<string>;
  /** Where output goes from now on. Output that came while there was no sink is written first. */
  pipe(sink: Sink | undefined): void;
}

/** `output` is the tail of what the process printed. */
export type HostAnswer = HostReply | { type: 'exited'; exit: Exit; output: string };

export interface RunnerOptions {
  spawn: Spawner;
  /** Under `workers.podsPerTrial`. It is asked for once `started` has resolved. */
  group?: () => Group;
  /** Contains `node-host.mjs` and `python/host.py`, under a path that the trainable can read. */
  hostsDir: string;
  /** For the hosts' socket. */
  runDir: string;
  /** The cores that the slots share. */
  cpus?: number;
  /** The GPUs that they share, if the template requests some and the worker has them. */
  gpus?: number;
  memoryLimit?: string;
  prometheusUrl?: string;
  /** Gives the bearer token for a query. */
  prometheusToken?: () => Promise<string>;
  podName?: string;
  /**
   * Resolves when `spawn` can start programs. The wait for it, such as for an image, is not counted as a trial's time.
   */
  started?: Promise<void>;
  /** Checkpoints are read only from under this folder, and through no symbolic link. */
  volume?: string;
  /** How long a step may continue after a `stop`, and a host may take to clean up. */
  graceSeconds?: number;
  /** The least time that a command gets to exit, once it has used its budget. */
  exitSeconds?: number;
  /** How long an attempt waits for a decision, unless the decision point is a barrier. */
  decisionSeconds?: number;
  /** The least time that a pause gives a step or a save. */
  pauseSeconds?: number;
}

/** Runs attempts in slots: in a pod behind the sidecar, and locally inside `tunelet run`. */
export interface Runner {
  handle(order: Order): void;
  /** Sends `hello`, and then every notice, to `send`. Undefined means that the operator is disconnected. */
  connect(send: ((notice: Notice) => void) | undefined): void;
  /**
   * Ends each attempt with `outcome`, by default `Disrupted`, saving at its next step boundary if that comes within
   * the grace period.
   */
  drain(graceSeconds: number, outcome?: Outcome): Promise<void>;
  /** The attempts that are in a slot now. */
  running(): { settings: Settings; assignment: Assignment; report: Report }[];
  /** Whether an attempt or a task runs, or waits for a slot. */
  readonly busy: boolean;
  /** The attempts that are running, or have ended without an `ack`. Reading them changes nothing. */
  reports(): Report[];
  /** Ends every host, letting idle ones clean up. */
  close(): Promise<void>;
}
