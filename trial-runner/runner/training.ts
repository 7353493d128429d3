import { join } from 'node:path';
import { attemptDir, RESCUE_FOLDER } from '../protocol/layout.ts';
import type { Outcome } from '../protocol/notices.ts';
import { type Assignment, isDecisionPoint } from '../protocol/orders.ts';
import { Advice } from './advice.ts';
import type { AttemptFiles } from './attempt-files.ts';
import { Checkpointer } from './checkpointer.ts';
import type { Control } from './control.ts';
import { flatten, type Metrics } from './flatten.ts';
import { MetricSources } from './metric-sources.ts';
import type { Origin } from './origin.ts';
import { Ending } from './outcomes.ts';
import { absorb, addMark, type Result } from './progress.ts';
import { configOf, type Loaded, type Session, startRequest } from './session.ts';
import { stepsAhead } from './steps-ahead.ts';
import { advance, divergence } from './stop-rules.ts';
import type { Worker } from './worker.ts';

const DEFAULT_VERDICT_SECONDS = 5;
const RETURNED = { reason: 'Returned', message: 'The trainable has run to its end' } as const;

/** The attempt, as its training sees it. */
export interface Slot {
  worker: Worker;
  assignment: Assignment;
  control: Control;
  session: Session;
  files: AttemptFiles;
  seconds(): number;
  /** Counts a step's time, and halts the attempt if its own time is up. */
  stepped(seconds: number): void;
  publish(): void;
}

/** Drives a host from an origin, step by step, to an outcome. It keeps `origin.progress` up to date. */
export class Training {
  /** It has begun to step, so there may be work to save. */
  underway = false;
  /** The checkpoint that it has loaded, which a lazy loader may still be reading. */
  source: string | undefined;
  readonly #slot: Slot;
  readonly #origin: Origin;
  readonly #advice: Advice;
  readonly #sources: MetricSources | undefined;
  /** The latest decision point, and the latest that it went past for want of a verdict. */
  #asked = 0;
  #unanswered = 0;

  constructor(slot: Slot, origin: Origin) {
    this.#slot = slot;
    this.#origin = origin;
    this.source = origin.source?.dir;
    this.#advice = new Advice(slot.worker, slot.assignment, origin.progress.values);
    const { scrape, prometheus } = slot.worker.settings.metrics ?? {};
    if (scrape || prometheus?.length) this.#sources = new MetricSources(slot.worker, slot.assignment);
  }

  async run(): Promise<Outcome> {
    const { adoptedFrom, rescue } = this.#origin;
    const { control, worker } = this.#slot;
    if (adoptedFrom !== undefined && this.#mark(adoptedFrom) && !this.#outcome()) this.#slot.publish();
    const atOnce = this.#outcome();
    if (atOnce) return this.#checked(atOnce);

    const { checkpointer, loaded } = await this.#start();
    this.underway = true;
    if (rescue && this.source === rescue.dir) await this.#take(rescue.result, true, checkpointer, loaded);
    let outcome = this.#outcome();
    for (; !outcome; outcome = this.#outcome()) {
      if (this.#asked > control.judged && (await this.#awaitVerdict())) continue;
      await this.#step(checkpointer, loaded);
    }

    const resumes = control.interrupted && outcome.kind !== 'Completed';
    if (!control.abandoned && (resumes || worker.settings.checkpoints.atEnd)) {
      control.allowSave();
      await checkpointer.save();
    }
    if (outcome.kind === 'Paused' && !checkpointer.current) {
      const message = `${this.#slot.assignment.name} is paused, and will repeat iterations, since ${checkpointer.obstacle}.`;
      worker.warn({ trial: this.#slot.assignment.trial, reason: 'CannotCheckpoint', message }, 'pause');
    }
    return this.#checked(outcome);
  }

  async #start(): Promise<{ checkpointer: Checkpointer; loaded: Loaded }> {
    const { worker, assignment, session, files } = this.#slot;
    const { settings } = worker;
    const origin = this.#origin;
    const config = configOf(settings, assignment);
    const rescueDir = join(attemptDir(settings.root, assignment.trial, assignment.attempt), RESCUE_FOLDER);
    const loaded = await session.open(files.output.write, ({ kind }) => {
      const { iteration, totalSeconds } = origin.progress;
      let source = origin.source && { ...origin.source, iteration, totalSeconds };
      // Only a class can be asked to save again what it has just loaded.
      if (origin.rescue && kind === 'class') {
        const { dir, progress, result } = origin.rescue;
        source = {
          dir,
          config,
          iteration: progress.iteration + 1,
          totalSeconds: progress.totalSeconds + result.seconds,
        };
      }
      this.source = source?.dir;
      const rescues = settings.durable && kind === 'class';
      return { ...startRequest(settings, assignment, config, source), ...(rescues && { rescueDir }) };
    });
    if (origin.rescue && this.source === origin.rescue.dir) origin.progress = origin.rescue.progress;
    const { progress, schedule, checkpoints } = origin;
    progress.canExport = loaded.canExport;
    const subject = { settings, assignment, session, loaded, progress, config, schedule, checkpoints };
    return { checkpointer: new Checkpointer(subject), loaded };
  }

  /** How the attempt ends, if it ends at this step boundary. */
  #outcome(): Outcome | undefined {
    const { halt, abandoned } = this.#slot.control;
    if (abandoned) return halt?.outcome;
    const { finish, iteration } = this.#origin.progress;
    if (finish) return { kind: 'Completed', ...finish };
    if (iteration >= (this.#slot.worker.settings.iterations ?? Infinity)) {
      return { kind: 'Completed', reason: 'IterationsReached' };
    }
    return halt?.outcome;
  }

  #checked(outcome: Outcome): Outcome {
    const complete = outcome.kind === 'Completed' && this.#origin.progress.iteration + Number(this.underway) > 0;
    if (!complete) return outcome;
    if (!this.#hasObjective) return this.#advice.objectiveMissing().outcome;
    this.#advice.warnOfFurtherObjectives();
    return outcome;
  }

  get #hasObjective(): boolean {
    return this.#slot.worker.settings.objectives.length === 0 || this.#origin.progress.curve.seen > 0;
  }

  /** False when the attempt should go on without one. */
  async #awaitVerdict(): Promise<boolean> {
    const { worker, assignment, control } = this.#slot;
    if (assignment.pace?.barrier) {
      await control.change();
      return true;
    }
    // An engine that is behind with the last verdict would only idle the slot again.
    if (this.#unanswered > control.judged) return false;
    const deadline = performance.now() + 1000 * (worker.options.verdictSeconds ?? DEFAULT_VERDICT_SECONDS);
    while (worker.connected && performance.now() < deadline) {
      await control.change(deadline - performance.now());
      if (this.#asked <= control.judged || this.#outcome()) return true;
    }
    this.#unanswered = this.#asked;
    return false;
  }

  async #step(checkpointer: Checkpointer, loaded: Loaded): Promise<void> {
    const { session, files, worker, assignment } = this.#slot;
    const ahead =
      loaded.kind === 'class' && !this.#sources
        ? stepsAhead(worker.settings, assignment, this.#origin.progress.iteration)
        : 0;
    let reply = await session.call({ type: 'step', ahead }, 'result', 'finished');
    for (let left = ahead; reply.type === 'result' && reply.more && left > 0; left--) {
      // The model is already past this result, so nothing may be saved or ended here.
      this.#slot.stepped(reply.seconds);
      this.#record({ metrics: flatten(reply.metrics), seconds: reply.seconds }, loaded);
      reply = await session.call({ type: 'step' }, 'result', 'finished');
    }
    const metrics = flatten(reply.metrics ?? {});
    if (reply.type === 'result') {
      await this.#sources?.addTo(metrics, this.#slot.seconds());
      this.#slot.stepped(reply.seconds);
      const result = { metrics, seconds: reply.seconds, done: reply.done || undefined };
      return this.#take(result, reply.wantsSave ?? false, checkpointer, loaded);
    }
    const { progress } = this.#origin;
    progress.finish = RETURNED;
    if (Object.keys(metrics).length === 0) return;
    files.append(progress.iteration, { metrics, seconds: 0 }, true);
    absorb(progress, worker.settings, assignment.attempt, metrics);
    this.#examine(metrics);
  }

  #record(result: Result, loaded: Loaded): void {
    const { files, worker, assignment } = this.#slot;
    const { progress } = this.#origin;
    files.append(progress.iteration + 1, result);
    advance(progress, worker.settings, assignment.attempt, result);
    if (progress.finish?.reason === 'Done' && loaded.kind !== 'class' && !result.metrics.done)
      progress.finish = RETURNED;
    this.#examine(result.metrics);
  }

  async #take(result: Result, wantsSave: boolean, checkpointer: Checkpointer, loaded: Loaded): Promise<void> {
    const { assignment, control } = this.#slot;
    const { progress } = this.#origin;
    this.#record(result, loaded);
    if (control.abandoned) return;

    const needed = assignment.pace?.checkpoint === true && isDecisionPoint(assignment.pace, progress.iteration);
    const saved = (checkpointer.isDue(wantsSave) || needed) && (await checkpointer.save());
    // A function that returns its last result has no later iteration that could need the checkpoint.
    if (needed && progress.finish?.reason !== 'Returned') checkpointer.require();
    const marked = this.#mark(assignment.attempt);
    // The last report follows at once, and says it all.
    if ((saved || marked) && !this.#outcome()) this.#slot.publish();
  }

  #examine(metrics: Metrics): void {
    const { settings } = this.#slot.worker;
    const value = divergence(settings, { metrics });
    if (value !== undefined) {
      const message = `${settings.objectives[0]?.metric} is ${value} at iteration ${this.#origin.progress.iteration}`;
      throw new Ending('Diverged', 'Diverged', message);
    }
    this.#advice.observe(metrics, this.#hasObjective);
  }

  #mark(attempt: number): boolean {
    const { progress } = this.#origin;
    if (!isDecisionPoint(this.#slot.assignment.pace, progress.iteration)) return false;
    // Its mark could reach the engine before its outcome, and the others' verdicts would then depend on that race.
    if (progress.finish && this.#slot.assignment.pace?.barrier) return false;
    addMark(progress, attempt, this.#slot.assignment.pace);
    this.#asked = progress.iteration;
    return true;
  }
}
