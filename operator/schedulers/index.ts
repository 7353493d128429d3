import { type SchedulerKind, type SchedulerSpec, schedulerKind } from '../api/scheduler.ts';
import { asha } from './asha.ts';
import type { Scheduler, Setting } from './contract.ts';
import { hyperband } from './hyperband.ts';
import { median } from './median.ts';
import { pb2 } from './pb2.ts';
import { pbt } from './pbt.ts';
import { replay } from './replay.ts';

type Options = Required<SchedulerSpec>;

const SCHEDULERS: { [Kind in SchedulerKind]: (options: Options[Kind], setting: Setting) => Scheduler } = {
  pbt,
  pb2,
  replay,
  asha,
  hyperband,
  median,
};

function make<Kind extends SchedulerKind>(kind: Kind, setting: Setting): Scheduler {
  return SCHEDULERS[kind](setting.spec.scheduler?.[kind] as Options[Kind], setting);
}

export function createScheduler(setting: Setting): Scheduler | undefined {
  const kind = schedulerKind(setting.spec.scheduler);
  return kind && make(kind, setting);
}
