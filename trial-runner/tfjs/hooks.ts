import type { Metrics } from '../node/trainable.ts';

type Done = void | Promise<void>;

/** The hooks that a subclass may override. Each does nothing unless it is overridden, and may be async. */
export abstract class Hooks {
  protected beforeDataset(): Done {}
  protected afterDataset(): Done {}
  protected beforeModel(): Done {}
  /** Pretrained weights are in place by now, and a layer that is frozen here stays frozen. */
  protected afterModel(): Done {}
  protected beforeLoss(): Done {}
  protected afterLoss(): Done {}
  protected beforeOptimizer(): Done {}
  protected afterOptimizer(): Done {}
  protected beforeSchedule(): Done {}
  protected afterSchedule(): Done {}
  /** Before the first iteration of an attempt, so after a checkpoint has been loaded. */
  protected beforeTraining(): Done {}
  /** After the last iteration of an attempt. */
  protected afterTraining(): Done {}
  protected beforeIteration(): Done {}
  /** May add to the metrics, or change them. */
  protected afterIteration(_metrics: Metrics): Done {}
}
