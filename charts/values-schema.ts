import * as z from 'zod';

// Strict throughout, so that Helm refuses a misspelt value where it would otherwise ignore it.

const opaque = z.record(z.string(), z.unknown());
const strings = z.record(z.string(), z.string());
const namespaces = z.array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/)).meta({ uniqueItems: true });
const quantities = z.record(z.string(), z.union([z.string(), z.number()]));
const resources = z.strictObject({ requests: quantities.optional(), limits: quantities.optional() });
const monitor = z.strictObject({
  enabled: z.boolean(),
  interval: z.string().regex(/^([0-9]+(ms|s|m|h))+$/),
  labels: strings,
});

/** The source of charts/tunelet/values.schema.json. values.yaml says what each value means. */
export const valuesSchema = z.strictObject({
  /** Helm passes it to a subchart. */
  global: opaque.optional(),
  /** What a parent chart's `condition` usually reads. */
  enabled: z.boolean().optional(),
  images: z.strictObject({
    registry: z.string(),
    tag: z.string(),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecrets: z.array(z.strictObject({ name: z.string() })),
  }),
  watchNamespaces: namespaces,
  operator: z.strictObject({
    image: z.string(),
    replicas: z.int().min(0).max(9),
    logLevel: z.enum(['debug', 'info', 'warn', 'error']),
    apiQps: z.int().min(1).max(100_000),
    apiBurst: z.int().min(1).max(100_000),
    resources,
    podAnnotations: strings,
    podLabels: strings,
    podSecurityContext: opaque,
    priorityClassName: z.string(),
    nodeSelector: strings,
    tolerations: z.array(opaque),
    affinity: opaque,
    extraEnv: z.array(z.looseObject({ name: z.string() })),
  }),
  sidecar: z.strictObject({ image: z.string(), resources }),
  prometheus: z.strictObject({ url: z.string().regex(/^(https?:\/\/.+)?$/), sendToken: z.boolean().optional() }),
  monitoring: z.strictObject({
    annotations: z.boolean(),
    serviceMonitor: monitor,
    podMonitor: monitor.extend({ namespaces: namespaces.optional() }),
    prometheusRule: monitor.omit({ interval: true }),
    dashboards: z.strictObject({ enabled: z.boolean(), namespace: z.string(), labels: strings, annotations: strings }),
  }),
  networkPolicy: z.strictObject({ enabled: z.boolean(), scrapers: z.array(opaque), trialNamespaces: namespaces }),
  rbac: z.strictObject({ aggregate: z.boolean(), readNodes: z.boolean() }),
  crds: z.strictObject({ install: z.boolean() }),
});
