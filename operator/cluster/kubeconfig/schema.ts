import { z } from 'zod';

/** To kubectl, an empty text is the same as a missing one. */
const text = z
  .string()
  .optional()
  .transform((value) => value || undefined);
const texts = z.array(z.string()).default([]);
/** kubectl reads YAML 1.1, which has more words for true and false. */
const flag = z
  .union([z.boolean(), z.stringbool({ truthy: ['y', 'yes', 'on'], falsy: ['n', 'no', 'off'] })])
  .default(false);
const name = z.string().default('');

const cluster = z.object({
  server: text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: z.array(z.object({ name, extension: z.unknown().optional() })).default([]),
});

const plugin = z.object({
  apiVersion: text,
  command: text,
  args: texts,
  env: z.array(z.object({ name, value: z.string().default('') })).default([]),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const user = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': z.record(z.string(), texts).default({}),
  'auth-provider': z.object({ name, config: z.record(z.string(), z.string()).default({}) }).optional(),
  exec: plugin.optional(),
});

const context = z.object({ cluster: name, user: name, namespace: text });

export const kubeconfigSchema = z.object({
  apiVersion: z.enum(['v1', '']).optional(),
  kind: z.enum(['Config', '']).optional(),
  'current-context': text,
  clusters: z.array(z.object({ name, cluster: cluster.prefault({}) })).default([]),
  users: z.array(z.object({ name, user: user.prefault({}) })).default([]),
  contexts: z.array(z.object({ name, context: context.prefault({}) })).default([]),
});

export type ClusterEntry = z.output<typeof cluster>;
export type UserEntry = z.output<typeof user>;
export type PluginEntry = z.output<typeof plugin>;
export type ContextEntry = z.output<typeof context>;

export const ANONYMOUS: UserEntry = user.parse({});
