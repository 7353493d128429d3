import * as z from 'zod';
import { parseOptions } from '../config.ts';
import { Registry } from './registry.ts';

/** What multiplies `optimizer.lr` after so many epochs, fractions included. Its only state is that count. */
export type Schedule = (epochs: number) => number;

const factor = z.number().positive();
const decay = z.strictObject({ epochs: z.number().positive(), final: z.number().min(0).default(0) });

export const schedules = new Registry<Schedule>('config.schedule.name');

schedules.add('constant', (options) => {
  parseOptions(z.strictObject({}), options, 'config.schedule');
  return () => 1;
});

schedules.add('step', (input) => {
  const options = parseOptions(z.strictObject({ every: z.number().positive(), factor }), input, 'config.schedule');
  return (epochs) => options.factor ** Math.floor(epochs / options.every);
});

schedules.add('exponential', (input) => {
  const options = parseOptions(z.strictObject({ factor }), input, 'config.schedule');
  return (epochs) => options.factor ** epochs;
});

schedules.add('linear', (input) => {
  const { epochs: length, final } = parseOptions(decay, input, 'config.schedule');
  return (epochs) => final + (1 - final) * Math.max(0, 1 - epochs / length);
});

schedules.add('cosine', (input) => {
  const { epochs: length, final } = parseOptions(decay, input, 'config.schedule');
  return (epochs) => final + ((1 - final) * (1 + Math.cos(Math.PI * Math.min(1, epochs / length)))) / 2;
});

/** Rises from 0 to the schedule's own value over the first `rampEpochs`. */
export function withRamp(schedule: Schedule, rampEpochs: number): Schedule {
  return (epochs) => schedule(epochs) * (epochs < rampEpochs ? epochs / rampEpochs : 1);
}
