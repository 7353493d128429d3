import { createHash, createHmac } from 'node:crypto';
import { isIPv6 } from 'node:net';
import * as z from 'zod';
import { reportSchema } from './notices.ts';
import { assignmentSchema, settingsSchema } from './orders.ts';
import { folderOrderSchema } from './record.ts';

// How the operator and a sidecar find and trust each other.

export const PROTOCOL_VERSION = 1;

/** Serves `/metrics`, `/healthz`, and the control stream: a WebSocket with one order or notice in each text frame. */
export const SIDECAR_PORT = 9464;
export const CONTROL_PATH = '/control';
/** The WebSocket over which rank 0's sidecar runs the command in another pod of its trial. See peer.ts. */
export const PEER_PATH = '/peer';
export const MAX_FRAME_BYTES = 4 * 1024 * 1024;

/** Sent with the upgrade request, beside `authorization: Bearer TOKEN`. A connection replaces the one before it. */
export const HEADERS = {
  version: 'x-tunelet-protocol',
  podUid: 'x-tunelet-pod-uid',
  /** The leader's epoch. A sidecar refuses one lower than the highest that it has seen. */
  epoch: 'x-tunelet-epoch',
} as const;

/** As it stands before a port. */
export const hostOf = (address: string): string => (isIPv6(address) ? `[${address}]` : address);

export function sidecarUrl(address: string, port: number, path: string): string {
  return `ws://${hostOf(address)}:${port}${path}`;
}

/** All but the epoch, which only the operator sends. */
export function streamHeaders({ token, podUid }: { token: string; podUid: string }): Record<string, string> {
  return { authorization: `Bearer ${token}`, [HEADERS.version]: `${PROTOCOL_VERSION}`, [HEADERS.podUid]: podUid };
}

export function podToken(key: Buffer, namespace: string, pod: string, experimentUid: string): string {
  return createHmac('sha256', key).update(`${namespace}/${pod}/${experimentUid}`).digest('hex');
}

/** The pod spec contains only this digest, which gives no access. */
export function tokenDigest(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

/** The sidecar container's environment. */
export const SIDECAR_ENV = {
  tokenDigest: 'TUNELET_TOKEN_DIGEST',
  podUid: 'TUNELET_POD_UID',
  podName: 'TUNELET_POD_NAME',
  /** Base64 of a JSON `Boot`. Left out when it is too large for a variable; the same orders come over the stream. */
  boot: 'TUNELET_BOOT',
  /** "true" in a helper pod, which has no trainable container. */
  helper: 'TUNELET_HELPER',
  /** Only in a group: a JSON `GroupPlace`, and the pod's own address. */
  group: 'TUNELET_GROUP',
  podAddress: 'TUNELET_POD_ADDRESS',
  /** The pod's grace period, in seconds. */
  grace: 'TUNELET_GRACE_SECONDS',
  /** The trainable container's CPU limit or else its request, in cores, when it has one. */
  cpus: 'TUNELET_CPUS',
  /** The GPUs that it requests, when it does. */
  gpus: 'TUNELET_GPUS',
  /** Its memory limit as written, such as `2Gi`, when it has one. */
  memory: 'TUNELET_MEMORY_LIMIT',
  prometheusUrl: 'TUNELET_PROMETHEUS_URL',
  /** How many containers the pod has, with its init containers and those that webhooks add. */
  containers: 'TUNELET_POD_CONTAINERS',
  /** "true" if queries have the token of the pod's ServiceAccount. */
  prometheusSendToken: 'TUNELET_PROMETHEUS_SEND_TOKEN',
} as const;

/** `key` is random, and the same in all pods of the group. */
export const groupPlaceSchema = z.object({ rank: z.int().min(0), size: z.int().min(2), key: z.string() });
export type GroupPlace = z.output<typeof groupPlaceSchema>;

export const bootSchema = z.object({
  settings: settingsSchema,
  assignments: z.array(assignmentSchema),
  /** Records those trials, so that the volume has no attempt whose parameters it lacks. */
  record: folderOrderSchema.optional(),
});
export type Boot = z.output<typeof bootSchema>;

/** An emptyDir in both containers, for the launcher, the hosts and the sockets. */
export const HANDOVER_PATH = '/tunelet';
/** In the sidecar's image. Its postStart hook runs `LAUNCHER_SOURCE install /tunelet`, which delays the trainable. */
export const LAUNCHER_SOURCE = '/app/launcher';
/** The trainable container's whole command. */
export const LAUNCHER_COMMAND = [`${HANDOVER_PATH}/launcher`, 'serve', HANDOVER_PATH];
export const SIDECAR_COMMAND = ['node', '/app/sidecar.js'];

/** With `code`, the sidecar has the ConfigMap here, and unpacks its gzipped tar into `CODE_PATH`, where hosts start. */
export const CODE_MOUNT = '/tunelet-code';
export const CODE_KEY = 'code.tar.gz';
export const CODE_PATH = `${HANDOVER_PATH}/code`;

/** The sidecar's termination message: the outcomes that had no `ack`, shortened to what the kubelet keeps. */
export const terminationMessageSchema = z.object({ version: z.int(), reports: z.array(reportSchema).max(64) });
export type TerminationMessage = z.output<typeof terminationMessageSchema>;
