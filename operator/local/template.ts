import * as z from 'zod';
import type { Spec } from '../api/spec.ts';

const GPU = 'nvidia.com/gpu';

const amounts = z.looseObject({ [GPU]: z.coerce.number().optional() }).optional();
const container = z.looseObject({
  name: z.string().optional(),
  env: z.array(z.looseObject({ name: z.string(), value: z.coerce.string().optional() })).optional(),
  resources: z.looseObject({ limits: amounts, requests: amounts }).optional(),
});

export interface LocalTemplate {
  env: Record<string, string>;
  gpus: number;
  /** Variables that come from a Secret or another reference, and so have to be set in the shell. */
  unset: string[];
}

/** The only parts that a local run uses of the pod template. */
export function localTemplate(spec: Spec): LocalTemplate {
  const containers = z.array(container).safeParse(spec.template?.spec.containers).data ?? [];
  const { env = [], resources } = containers.find(({ name }) => name === 'trainable') ?? containers[0] ?? {};
  return {
    env: Object.fromEntries(env.flatMap(({ name, value, valueFrom }) => (valueFrom ? [] : [[name, value ?? '']]))),
    gpus: resources?.limits?.[GPU] ?? resources?.requests?.[GPU] ?? 0,
    unset: env.filter(({ name, valueFrom }) => valueFrom && process.env[name] === undefined).map(({ name }) => name),
  };
}
