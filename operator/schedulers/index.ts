import { type SchedulerKind, type SchedulerSpec, schedulerKind } from '../api/scheduler.ts';
import { asha } from './asha.ts';
import { auto } from './auto.ts';
import type { OptionsOf, Scheduler, SchedulerSetup } from './contract.ts';
import { hyperband } from './hyperband.ts';
import { median } from './median.ts';
import { pb2 } from './pb2.ts';
import { pbt } from './pbt.ts';
import { replay } from './replay.ts';

const SCHEDULERS: { [Kind in SchedulerKind]: (options: OptionsOf<Kind>, setup: SchedulerSetup) => Scheduler } = {
  auto,
  pbt,
  pb2,
  replay,
  asha,
  hyperband,
  median,
};

function create<Kind extends SchedulerKind>(kind: Kind, spec: SchedulerSpec, setup: SchedulerSetup): Scheduler {
  return SCHEDULERS[kind](spec[kind] as OptionsOf<Kind>, setup);
}

export function createScheduler(spec: SchedulerSpec | undefined, setup: SchedulerSetup): Scheduler | undefined {
  const kind = schedulerKind(spec);
  return spec && kind && create(kind, spec, setup);
}
