import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { DEVICE_CHOICES } from './device.ts';
import { merge, overlayByKey, overlayByPath, type Tree } from './overlay.ts';

/** A host imports the trainable in the launch folder, and moves to the trial's log folder before `setup`. */
const LAUNCH_FOLDER = process.cwd();
export const fromLaunchFolder = (path: string): string => resolve(LAUNCH_FOLDER, path);

/** A part's name, and its options. */
const part = (name: string) => z.looseObject({ name: z.string().default(name) });
const count = z.int().min(1);

// Other keys are the subclass's own, and pass through.
const configSchema = z.looseObject({
  seed: z.int().optional(),
  device: z.enum(DEVICE_CHOICES).default('auto'),
  dataset: part('safetensors').prefault({}),
  model: part('mlp').prefault({}),
  loss: part('softmaxCrossEntropy').prefault({}),
  optimizer: part('adam')
    .extend({
      lr: z.number().min(0).default(0.001),
      weightDecay: z.number().min(0).default(0),
      clipNorm: z.number().positive().nullish(),
    })
    .prefault({}),
  schedule: part('constant')
    .extend({ rampEpochs: z.number().min(0).default(0) })
    .prefault({}),
  batchSize: count.default(32),
  batchesPerEpoch: count.nullish(),
  epochsPerIteration: count.default(1),
  warmupEpochs: z.int().min(0).default(0),
  metrics: z.array(z.string()).default([]),
  evaluate: z.array(z.enum(['train', 'val'])).default(['val']),
  pretrained: z.string().nullish(),
  stopAtLoss: z.number().nullish(),
  debug: z.boolean().default(false),
});

/** With its defaults filled in. */
export type TrainerConfig = z.output<typeof configSchema>;
/** As a user writes it. */
export type TrainerInput = z.input<typeof configSchema>;

export interface ConfigSources {
  defaults: TrainerInput;
  baseFile: string | undefined;
  overlay: 'path' | 'key';
}

/** Each overrides the one before: the kit's defaults, the class's, the base file, and `given`. */
export async function resolveConfig(given: Tree, sources: ConfigSources): Promise<TrainerConfig> {
  const file = sources.baseFile === undefined ? {} : await readConfigFile(fromLaunchFolder(sources.baseFile));
  const base = merge(sources.defaults, file);
  return parseConfig(
    sources.overlay === 'key' ? overlayByKey(base, given, Object.keys(configSchema.shape)) : overlayByPath(base, given),
  );
}

export const parseConfig = (config: Tree): TrainerConfig => parseOptions(configSchema, config, 'config');

export async function readConfigFile(path: string): Promise<Tree> {
  try {
    const tree = parse(await readFile(path, 'utf8')) ?? {};
    if (typeof tree !== 'object' || Array.isArray(tree)) throw new Error('its top level is not a map');
    return tree;
  } catch (error) {
    throw new Error(`Cannot read the config file ${path}: ${(error as Error).message}`, { cause: error });
  }
}

/** Throws an error that names each wrong field by its path under `where`. */
export function parseOptions<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  where: string,
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new Error(
    result.error.issues.map((issue) => `${[where, ...issue.path].join('.')}: ${issue.message}`).join('; '),
  );
}
