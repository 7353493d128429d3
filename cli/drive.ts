import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type * as z from 'zod';
import { connectTo, driveOnCluster, pickExperiment } from './driver/cluster.ts';
import { readClusterFile } from './driver/cluster-file.ts';
import { driveLocally, pickFolder } from './driver/local.ts';
import { emit, flush, requestSchema, type Signals } from './driver/protocol.ts';
import { NoSuchRun } from './driver/run-names.ts';
import { connect } from './kube-options.ts';
import { ClusterReader } from './readers/cluster.ts';

type Request = z.output<typeof requestSchema>;

export function register(program: Command): void {
  program.command('drive', { hidden: true }).description("serve the Python package's request").action(drive);
}

async function drive(): Promise<void> {
  const [stop, interrupt] = [new AbortController(), new AbortController()];
  const first = Promise.withResolvers<string>();
  const input = createInterface({ input: process.stdin });
  input.once('line', (line) => {
    first.resolve(line);
    input.once('line', () => stop.abort());
  });
  input.once('close', () => interrupt.abort());
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());
  try {
    await serve(requestSchema.parse(JSON.parse(await first.promise)), {
      stopped: stop.signal,
      interrupted: interrupt.signal,
    });
  } catch (error) {
    emit({ type: 'error', text: (error as Error).message });
  }
  // A failure may leave a connection open, and the program waits for this process.
  flush(() => process.exit());
}

async function serve(request: Request, signals: Signals): Promise<void> {
  const { place } = request;
  if (request.type === 'run')
    return place.on ? driveOnCluster(request, place.on, signals) : driveLocally(request, signals);
  if (request.type === 'fetch') {
    const reader = new ClusterReader(await connect(place), request.name);
    await reader.copy(request.path, request.into).finally(() => reader.close());
    return emit({ type: 'ended' });
  }
  const wanted = { name: request.name, named: true, mode: 'restore', identity: '' } as const;
  try {
    if (place.on) await pickExperiment(wanted, await connectTo(place, readClusterFile(place.on)));
    else pickFolder(wanted, place.dir);
    emit({ type: 'found', found: true });
  } catch (error) {
    if (!(error instanceof NoSuchRun)) throw error;
    emit({ type: 'found', found: false });
  }
}
