import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Experiment } from '../../operator/api/experiment.ts';
import { GROUP } from '../../operator/api/names.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { sharedDir } from '../../trial-runner/protocol/layout.ts';
import { InputError } from '../files/input-error.ts';
import { scratchFolder } from '../files/scratch-folder.ts';
import { connect } from '../kube-options.ts';
import { ClusterReader } from '../readers/cluster.ts';
import { type Cluster, HelperPod } from '../readers/helper-pod.ts';
import { createExperiment } from '../snapshot/upload.ts';
import { type ClusterFile, readClusterFile } from './cluster-file.ts';
import { followToEnd } from './follow.ts';
import { progressLines, say } from './messages.ts';
import { experimentFor } from './placement.ts';
import {
  editFor,
  emit,
  IDENTITY_ANNOTATION,
  PAYLOAD_FOLDER,
  type RunRequest,
  replacesPayload,
  type Signals,
  SPACE_FILE,
} from './protocol.ts';
import { pickRun, slug } from './run-names.ts';

const COLLECTED_ANNOTATION = `${GROUP}/driver-collected`;
const OPERATOR_MS = 120_000;
const POLL_MS = 200;

export async function connectTo(place: RunRequest['place'], file: ClusterFile): Promise<Cluster> {
  if (file.namespace && place.namespace && file.namespace !== place.namespace)
    throw new InputError(
      `metadata.namespace: is ${file.namespace} in ${place.on}, but --namespace is ${place.namespace}`,
    );
  return connect({ ...place, namespace: file.namespace ?? place.namespace });
}

export async function pickExperiment(
  request: Parameters<typeof pickRun>[0],
  { client, namespace }: Cluster,
): Promise<{ name: string; exists: boolean }> {
  const { items } = await client.list<Experiment>(pathOf('experiments', namespace), { metadataOnly: true });
  const byName = new Map(items.map(({ metadata }) => [metadata.name, metadata]));
  return pickRun({ ...request, name: slug(request.name) }, [...byName.keys()], (name) => {
    const { annotations = {}, deletionTimestamp } = byName.get(name) ?? {};
    const identity = deletionTimestamp ? undefined : annotations[IDENTITY_ANNOTATION];
    return { identity, collected: COLLECTED_ANNOTATION in annotations };
  });
}

/** The operator names the folder, and the image that can write to it. */
async function withFolder(reader: ClusterReader): Promise<Experiment> {
  for (const deadline = Date.now() + OPERATOR_MS; ; await sleep(POLL_MS)) {
    const experiment = await reader.experiment();
    const { directory, sidecarImage, phase, message } = experiment.status ?? {};
    if (phase === 'Failed' && !directory) throw new InputError(message ?? `${experiment.metadata.name} has failed`);
    if (directory && sidecarImage) return experiment;
    if (Date.now() > deadline)
      throw new Error(message ?? `no operator has taken ${experiment.metadata.name}; does one watch this namespace?`);
  }
}

const payloadOf = ({ status }: Experiment): string => join(sharedDir(status?.directory ?? ''), PAYLOAD_FOLDER);

async function sendPayload(reader: ClusterReader, folder: string): Promise<void> {
  const experiment = await withFolder(reader);
  const helper = new HelperPod(reader.cluster, experiment, { writes: true });
  await helper.send(folder, payloadOf(experiment)).finally(() => helper.delete());
}

/** It is suspended until its files are there, and only then gets the identity by which a program would continue it. */
async function create(reader: ClusterReader, { metadata, spec, ...type }: Experiment, payload: string): Promise<void> {
  const { client, namespace } = reader.cluster;
  const path = pathOf('experiments', namespace, metadata.name);
  const { [IDENTITY_ANNOTATION]: _, ...annotations } = metadata.annotations ?? {};
  await createExperiment(client, namespace, {
    ...type,
    metadata: { name: metadata.name, annotations },
    spec: { ...spec, suspend: true },
  });
  try {
    await sendPayload(reader, payload);
    await client.patch(path, { metadata: { annotations: metadata.annotations }, spec: { suspend: false } });
  } catch (error) {
    await client.delete(path).catch(() => {});
    throw error;
  }
}

async function resume(reader: ClusterReader, request: RunRequest): Promise<void> {
  const { client, namespace } = reader.cluster;
  const { metadata, spec } = await reader.experiment();
  if (replacesPayload(request)) await sendPayload(reader, request.payload);
  await client.patch(pathOf('experiments', namespace, metadata.name), {
    spec: { suspend: false, ...editFor(request, spec) },
  });
}

export async function driveOnCluster(request: RunRequest, on: string, signals: Signals): Promise<void> {
  const file = readClusterFile(on);
  const cluster = await connectTo(request.place, file);
  const { client, namespace } = cluster;
  const { name, exists } = await pickExperiment(request, cluster);
  const reader = new ClusterReader(cluster, name);
  const progress = progressLines(request.quiet);
  try {
    let space: string | undefined;
    if (exists) {
      const { path: scratch } = scratchFolder(join(tmpdir(), 'tunelet-'));
      await reader.copy(join(payloadOf(await reader.experiment()), SPACE_FILE), scratch);
      space = join(scratch, SPACE_FILE);
      if (request.mode !== 'read') await resume(reader, request);
    } else await create(reader, experimentFor(request, name, file), request.payload);
    emit({ type: 'opened', target: name, space, namespace, planned: (await reader.experiment()).spec.budget.trials });
    progress.print(`${exists ? 'Attached to' : 'Running'} ${name} in the namespace ${namespace}`);
    if (await followToEnd(reader, request, signals, progress)) {
      const annotations = { [COLLECTED_ANNOTATION]: 'true' };
      if (request.mode !== 'read')
        await client.patch(pathOf('experiments', namespace, name), { metadata: { annotations } });
    } else
      say(`${name} continues on the cluster. Run the same command to attach again, or \`tunelet suspend ${name}\`.`);
  } finally {
    await reader.close();
  }
}
