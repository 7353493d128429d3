import * as z from 'zod';

const quantities = z.record(z.string(), z.union([z.string(), z.number()]).transform(String));
const resources = z.object({ requests: quantities.optional(), limits: quantities.optional() });

const jsonText = z.string().transform((text, context) => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue('must be JSON');
    return z.NEVER;
  }
});

const environment = z.object({
  TUNELET_NAMESPACE: z.string(),
  TUNELET_POD_NAME: z.string(),
  TUNELET_WATCH_NAMESPACES: z.string().default(''),
  TUNELET_SIDECAR_IMAGE: z.string(),
  TUNELET_SIDECAR_PULL_POLICY: z.enum(['Always', 'IfNotPresent', 'Never']).default('IfNotPresent'),
  TUNELET_SIDECAR_RESOURCES: jsonText
    .pipe(resources)
    .default({ requests: { cpu: '50m', memory: '96Mi' }, limits: { memory: '256Mi' } }),
  TUNELET_PROMETHEUS_URL: z.url().optional(),
  TUNELET_PROMETHEUS_SEND_TOKEN: z.stringbool().optional(),
  TUNELET_API_QPS: z.coerce.number().positive().default(300),
  TUNELET_API_BURST: z.coerce.number().min(1).default(600),
  TUNELET_LOG_LEVEL: z.enum(['trace', 'debug', 'info', 'warn', 'error']).default('info'),
  TUNELET_LEASE_NAME: z.string().default('tunelet'),
  TUNELET_KEY_SECRET: z.string().default('tunelet-key'),
  TUNELET_SCRAPE_ANNOTATIONS: z.stringbool().default(true),
});

export interface SidecarConfig {
  image: string;
  pullPolicy: string;
  resources: z.output<typeof resources>;
  prometheusUrl?: string;
  prometheusSendToken?: boolean;
  scrapeAnnotations: boolean;
}

export interface Config {
  namespace: string;
  podName: string;
  /** `[undefined]` means all namespaces. */
  watched: (string | undefined)[];
  sidecar: SidecarConfig;
  qps: number;
  burst: number;
  logLevel: string;
  leaseName: string;
  keySecret: string;
}

/** An empty variable counts as unset, which is how a chart leaves a value out. */
export function readConfig(variables: NodeJS.ProcessEnv): Config {
  const parsed = environment.safeParse(Object.fromEntries(Object.entries(variables).filter(([, value]) => value)));
  if (!parsed.success) {
    const problems = parsed.error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`);
    throw new Error(`the operator's environment is invalid: ${problems.join('; ')}`);
  }
  const env = parsed.data;
  const watched = [...new Set(env.TUNELET_WATCH_NAMESPACES.split(/[\s,]+/).filter(Boolean))];
  return {
    namespace: env.TUNELET_NAMESPACE,
    podName: env.TUNELET_POD_NAME,
    watched: watched.length > 0 ? watched : [undefined],
    sidecar: {
      image: env.TUNELET_SIDECAR_IMAGE,
      pullPolicy: env.TUNELET_SIDECAR_PULL_POLICY,
      resources: env.TUNELET_SIDECAR_RESOURCES,
      prometheusUrl: env.TUNELET_PROMETHEUS_URL,
      prometheusSendToken: env.TUNELET_PROMETHEUS_SEND_TOKEN,
      scrapeAnnotations: env.TUNELET_SCRAPE_ANNOTATIONS,
    },
    qps: env.TUNELET_API_QPS,
    burst: env.TUNELET_API_BURST,
    logLevel: env.TUNELET_LOG_LEVEL,
    leaseName: env.TUNELET_LEASE_NAME,
    keySecret: env.TUNELET_KEY_SECRET,
  };
}
