import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, dirname, join } from 'node:path';
import * as tf from '@tensorflow/tfjs';

export const DEVICE_CHOICES = ['auto', 'gpu', 'cpu', 'js'] as const;
export type DeviceChoice = (typeof DEVICE_CHOICES)[number];

export interface Device {
  kind: 'gpu' | 'cpu' | 'wasm' | 'js';
  /** One sentence for the log. */
  description: string;
}

const NATIVE_PACKAGES = ['@tensorflow/tfjs-node-gpu', '@tensorflow/tfjs-node'];
const PLAIN: Device = { kind: 'js', description: 'No GPU: training in plain JavaScript, which is very slow.' };
const load = createRequire(import.meta.url);

/**
 * Makes the best backend for `choice` the current one. Native TensorFlow cannot change its device after it has loaded.
 * A trial that holds a GPU must not train on the CPU unnoticed, so there `auto` means `gpu`.
 */
export async function selectDevice(
  given: DeviceChoice,
  holdsGpu: boolean = Number(process.env.TUNELET_GPUS) > 0,
): Promise<Device> {
  if (given === 'js') return usePlainJavaScript();
  const choice = given === 'auto' && holdsGpu ? 'gpu' : given;
  const wish = given === 'gpu' ? 'device is gpu' : 'This trial asks for a GPU';
  const problem = loadNative(choice);
  if (problem === undefined) return useNative(choice, wish);
  if (choice === 'gpu') throw new Error(`${wish}, but native TensorFlow did not load: ${problem}`);
  const device = (await useWasm()) ?? (await usePlainJavaScript());
  return { ...device, description: `${device.description} Native TensorFlow did not load: ${problem}` };
}

/** WebAssembly has no kernel for the gradient of a convolution. */
export async function deviceForModel(device: Device, model: tf.LayersModel): Promise<Device> {
  return device.kind === 'wasm' && hasConvolution(model) ? usePlainJavaScript() : device;
}

/** The number of GPUs that this process may use. TensorFlow.js itself trains on the first. */
export function visibleGpus(): number {
  const listed = process.env.CUDA_VISIBLE_DEVICES;
  if (listed !== undefined) return listed.split(',').filter((id) => id !== '' && !id.startsWith('-')).length;
  return process.platform === 'linux' ? readdirSync('/dev').filter((name) => /^nvidia\d+$/.test(name)).length : 0;
}

function hasConvolution(model: tf.LayersModel): boolean {
  return model.layers.some((layer) =>
    layer instanceof tf.LayersModel ? hasConvolution(layer) : layer.getClassName().includes('Conv'),
  );
}

/** Returns why no native package loaded, or undefined when one did. */
function loadNative(choice: DeviceChoice): string | undefined {
  if (tf.findBackendFactory('tensorflow')) return undefined;
  // TensorFlow reads these once, as it loads.
  if (choice === 'cpu') process.env.CUDA_VISIBLE_DEVICES = '-1';
  // Its start-up lines are noise, but if a GPU was requested they say why there is none.
  if (choice !== 'gpu') process.env.TF_CPP_MIN_LOG_LEVEL ??= '2';
  // Otherwise the first trial on a shared GPU takes all of its memory.
  process.env.TF_FORCE_GPU_ALLOW_GROWTH ??= 'true';
  if (process.env.OMP_NUM_THREADS) process.env.TF_NUM_INTRAOP_THREADS ??= process.env.OMP_NUM_THREADS;

  // The binding calls two functions that Node 23 removed.
  const util = load('node:util');
  util.isNullOrUndefined ??= (value: unknown) => value === null || value === undefined;
  util.isArray = Array.isArray;

  const problems: string[] = [];
  for (const name of NATIVE_PACKAGES) {
    try {
      offerCudaTools(join(dirname(load.resolve(name)), '../deps'));
      load(name);
      return undefined;
    } catch (error) {
      const line = (error as Error).message.split('\n')[0] ?? '';
      if (!line.startsWith(`Cannot find module '${name}'`)) problems.push(line.trim());
    }
  }
  return problems[0] ?? `neither ${NATIVE_PACKAGES.join(' nor ')} is installed.`;
}

/** TensorFlow compiles some kernels as it runs, and does not look for the tools in a conda prefix. */
function offerCudaTools(prefix: string): void {
  const { PATH, XLA_FLAGS = '' } = process.env;
  if (!existsSync(join(prefix, 'nvvm/libdevice')) || XLA_FLAGS.includes('xla_gpu_cuda_data_dir')) return;
  process.env.XLA_FLAGS = `${XLA_FLAGS} --xla_gpu_cuda_data_dir='${prefix}'`.trim();
  process.env.PATH = [PATH, join(prefix, 'bin')].filter(Boolean).join(delimiter);
}

async function useNative(choice: DeviceChoice, wish: string): Promise<Device> {
  await tf.setBackend('tensorflow');
  // Without a GPU the binding uses the CPU and says nothing.
  const onGpu = (tf.backend() as { isUsingGpuDevice?: boolean }).isUsingGpuDevice === true;
  if (choice === 'gpu' && !onGpu) {
    const cause =
      visibleGpus() > 0
        ? 'It needs its CUDA build, with cuDNN and the other CUDA libraries; the log has what it could not load.'
        : "This process has no NVIDIA device: check the driver, the pod's request and its runtimeClassName.";
    throw new Error(`${wish}, but TensorFlow sees no GPU. ${cause} To train on the CPU, set device to cpu.`);
  }
  if (choice === 'cpu' && onGpu)
    throw new Error('device is cpu, but this process has already put TensorFlow on a GPU.');
  return onGpu
    ? { kind: 'gpu', description: 'Training on a GPU with native TensorFlow.' }
    : { kind: 'cpu', description: 'No GPU: training on the CPU with native TensorFlow.' };
}

async function useWasm(): Promise<Device | undefined> {
  try {
    load('@tensorflow/tfjs-backend-wasm');
  } catch {
    return undefined;
  }
  if (!(await tf.setBackend('wasm'))) return undefined;
  return { kind: 'wasm', description: 'No GPU: training in WebAssembly, which is slower.' };
}

async function usePlainJavaScript(): Promise<Device> {
  // This silences the backend's advice to install the native package, which the description already covers.
  tf.enableProdMode();
  await tf.setBackend('cpu');
  return PLAIN;
}
