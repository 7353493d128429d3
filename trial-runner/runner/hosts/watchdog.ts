import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { TAG_VARIABLE } from './process-tree.ts';

/** How long a host may take to finish its step and save, once this process is dead. */
const RESCUE_SECONDS = 10;

// A process cannot clean up after `kill -9`, so a shell in a session of its own waits for this one's pipe to close.
// Each line that it reads replaces the last: the groups of the hosts, a slash, and the groups of the commands.
const SCRIPT = `
trap '' HUP INT TERM
while IFS=/ read -r a b; do hosts=$a; commands=$b; done
for group in $commands; do kill -TERM "-$group"; done
sleep ${RESCUE_SECONDS} & timer=$!
for group in $hosts $commands; do
  while kill -0 $timer && kill -0 "$group"; do sleep 0.1; done
done
kill -KILL $timer
for group in $hosts $commands; do kill -KILL "-$group"; done
for round in 1 2 3; do
  if [ -d /proc/self ]; then strays=$(grep -lF "${TAG_VARIABLE}=$OWNER" /proc/[0-9]*/environ | cut -d/ -f3)
  else strays=$(ps -axEww -o pid=,command= | awk 'index($0, "${TAG_VARIABLE}=" ENVIRON["OWNER"]) { print $1 }')
  fi
  [ -n "$strays" ] && kill -KILL $strays
done
`;

/** Ends all that the local spawners have started when this process ends, however that happens. */
export class Watchdog {
  readonly #owner = randomBytes(8).toString('hex');
  readonly #groups = { host: new Set<number>(), command: new Set<number>() };
  readonly #pipe: Socket;
  #count = 0;

  constructor() {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, OWNER: this.#owner };
    const shell = spawn('/bin/sh', ['-c', SCRIPT], {
      cwd: '/',
      env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    // Trials run without a watchdog too; only the clean-up after a kill is lost.
    shell.on('error', () => {}).unref();
    this.#pipe = shell.stdin as Socket;
    this.#pipe.on('error', () => {}).unref();
  }

  /** No tag is a prefix of another. */
  newTag(): string {
    return `${this.#owner}-${this.#count++}.`;
  }

  /** Returns a function that stops watching the group. */
  watch(kind: 'host' | 'command', group: number): () => void {
    this.#groups[kind].add(group);
    this.#sendGroups();
    return () => {
      this.#groups[kind].delete(group);
      this.#sendGroups();
    };
  }

  #sendGroups(): void {
    this.#pipe.write(`${[...this.#groups.host].join(' ')}/${[...this.#groups.command].join(' ')}\n`);
  }
}
