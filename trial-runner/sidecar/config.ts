import { join } from 'node:path';
import * as z from 'zod';
import { VOLUME_PATH } from '../protocol/layout.ts';
import {
  type Boot,
  bootSchema,
  CODE_KEY,
  CODE_MOUNT,
  type GroupPlace,
  groupPlaceSchema,
  HANDOVER_PATH,
  SIDECAR_ENV,
  SIDECAR_PORT,
} from '../protocol/pod.ts';
import { parseJson, volumeKind } from '../runner/volume.ts';

export type GroupConfig = GroupPlace & { address: string };

export interface SidecarConfig {
  tokenDigest: string;
  podUid: string;
  podName?: string;
  boot?: Boot;
  helper: boolean;
  group?: GroupConfig;
  graceSeconds: number;
  cpus?: number;
  gpus?: number;
  memoryLimit?: string;
  prometheusUrl?: string;
  containers: number;
  prometheusSendToken?: boolean;
  /** The address to listen on. By default, all. */
  host?: string;
  port: number;
  /** How long the sidecar keeps running with no work and no operator. Its pod occupies a GPU for that time. */
  idleSeconds: number;
  pingSeconds: number;
  /** How long rank 0 tries to reach another pod before a warning and before it gives up, and how long that pod may be silent later. */
  peerSeconds: { warn: number; connect: number; silence: number };
  /** The volume is a network or FUSE mount. */
  remoteVolume: boolean;
  /** How long such a volume may block the sidecar before a warning, and before its pod is given up. */
  blockedSeconds: { warn: number; giveUp: number };
  paths: { volume: string; handover: string; hosts: string; codeArchive: string; terminationLog: string };
}

const boot = z
  .string()
  .transform((text, context) => {
    try {
      return JSON.parse(Buffer.from(text, 'base64').toString());
    } catch {
      context.addIssue('not the base64 of JSON');
      return z.NEVER;
    }
  })
  .pipe(bootSchema);

const environmentSchema = z.object({
  [SIDECAR_ENV.tokenDigest]: z.string().regex(/^[0-9a-f]{64}$/, 'not a SHA-256 digest in hexadecimal'),
  [SIDECAR_ENV.podUid]: z.string().min(1),
  [SIDECAR_ENV.podName]: z.string().optional(),
  [SIDECAR_ENV.boot]: boot.optional(),
  [SIDECAR_ENV.helper]: z.stringbool().default(false),
  [SIDECAR_ENV.group]: z
    .string()
    .transform((text) => parseJson(text, z.unknown()))
    .pipe(groupPlaceSchema)
    .optional(),
  [SIDECAR_ENV.podAddress]: z.string().default(''),
  [SIDECAR_ENV.grace]: z.coerce.number().min(0).default(30),
  [SIDECAR_ENV.cpus]: z.coerce.number().positive().optional(),
  [SIDECAR_ENV.gpus]: z.coerce.number().positive().optional(),
  [SIDECAR_ENV.memory]: z.string().optional(),
  [SIDECAR_ENV.prometheusUrl]: z.string().optional(),
  [SIDECAR_ENV.containers]: z.coerce.number().int().min(1).default(2),
  [SIDECAR_ENV.prometheusSendToken]: z.stringbool().optional(),
});

/** `appDir` contains the sidecar's bundle and the hosts. */
export function readConfig(environment: Record<string, string | undefined>, appDir: string): SidecarConfig {
  const parsed = environmentSchema.safeParse(environment);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    throw new Error(`The sidecar's environment is invalid. ${problems.join('; ')}`);
  }
  const values = parsed.data;
  const place = values[SIDECAR_ENV.group];
  return {
    tokenDigest: values[SIDECAR_ENV.tokenDigest],
    podUid: values[SIDECAR_ENV.podUid],
    podName: values[SIDECAR_ENV.podName],
    boot: values[SIDECAR_ENV.boot],
    helper: values[SIDECAR_ENV.helper],
    group: place && { ...place, address: values[SIDECAR_ENV.podAddress] },
    graceSeconds: values[SIDECAR_ENV.grace],
    cpus: values[SIDECAR_ENV.cpus],
    gpus: values[SIDECAR_ENV.gpus],
    memoryLimit: values[SIDECAR_ENV.memory],
    prometheusUrl: values[SIDECAR_ENV.prometheusUrl] || undefined,
    containers: values[SIDECAR_ENV.containers],
    prometheusSendToken: values[SIDECAR_ENV.prometheusSendToken],
    port: SIDECAR_PORT,
    idleSeconds: 60,
    pingSeconds: 5,
    peerSeconds: { warn: 10, connect: 60, silence: 30 },
    remoteVolume: volumeKind(VOLUME_PATH) !== 'local',
    blockedSeconds: { warn: 60, giveUp: 600 },
    paths: {
      volume: VOLUME_PATH,
      handover: HANDOVER_PATH,
      hosts: join(appDir, 'hosts'),
      codeArchive: join(CODE_MOUNT, CODE_KEY),
      terminationLog: '/dev/termination-log',
    },
  };
}
