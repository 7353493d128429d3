import type { ExperimentStatus } from '../../../../operator/api/experiment.ts';
import { API_VERSION } from '../../../../operator/api/names.ts';
import { type Spec, type SpecInput, specSchema } from '../../../../operator/api/spec.ts';
import type { Command, Input } from '../../../../operator/engine/contract.ts';
import { Engine } from '../../../../operator/engine/engine.ts';
import { Search } from '../../../../operator/search/search.ts';
import type { Outcome, Report } from '../../../../trial-runner/protocol/notices.ts';
import { type Assignment, isDecisionPoint, type Order } from '../../../../trial-runner/protocol/orders.ts';
import type { Finished, Run, Task as WholeTask } from './tasks.ts';

type Task = Pick<WholeTask, 'name' | 'parameters' | 'iterations' | 'run'>;

export interface Replayed {
  spec: Partial<SpecInput>;
  /** False for a trainable that has no checkpoints. */
  saves?: boolean;
}

interface Attempt {
  worker: string;
  assignment: Assignment;
  run: Run;
  report: Report;
  decided: number;
  halt?: Outcome;
  /** Absent while it waits for a decision. */
  stepEndsAt?: number;
}

/**
 * Runs the real engine and search on a task, in simulated time. A step takes the seconds that were recorded for it,
 * and nothing else takes any.
 */
class Replay {
  readonly finished: Finished = [];
  status?: ExperimentStatus;
  readonly #task: Task;
  readonly #saves: boolean;
  readonly #engine: Engine;
  readonly #search = new Search();
  readonly #inputs: Input[] = [];
  readonly #attempts = new Map<number, Attempt>();
  /** By trial: its run, and the last report of its latest attempt. */
  readonly #earlier = new Map<number, Pick<Attempt, 'run' | 'report'>>();
  #now = 0;
  #iterations = 0;

  constructor(task: Task, spec: Spec, saves: boolean) {
    this.#task = task;
    this.#saves = saves;
    const metadata = { name: 'bench', uid: 'bench', generation: 1 };
    const experiment = { apiVersion: API_VERSION, kind: 'Experiment' as const, metadata, spec };
    this.#engine = new Engine({ experiment, root: '/', durable: true, freshSeed: 0, sources: [] });
    this.#engine.start([], 0);
  }

  async run(): Promise<void> {
    for (;;) {
      do {
        for (const input of this.#inputs.splice(0)) this.#engine.handle(input, this.#now);
        for (const command of this.#engine.decide(this.#now)) await this.#execute(command);
      } while (this.#inputs.length > 0);
      if (this.#engine.idle) return;
      const ends = this.#attempts.values().map(({ stepEndsAt = Infinity }) => stepEndsAt);
      this.#now = Math.min(this.#engine.wakeAt ?? Infinity, ...ends);
      if (this.#now === Infinity) throw new Error(`The experiment on ${this.#task.name} never ends`);
      const attempt = this.#attempts.values().find(({ stepEndsAt }) => stepEndsAt === this.#now);
      if (attempt) this.#endStep(attempt);
    }
  }

  async #execute(command: Command): Promise<void> {
    const inputs = this.#inputs;
    if (command.type === 'saveTrial') inputs.push({ type: 'trialSaved', trial: command.trial });
    else if (command.type === 'saveStatus') {
      this.status = command.status;
      inputs.push({ type: 'statusSaved' });
    } else if (command.type === 'stopWorker') inputs.push({ type: 'workerGone', worker: command.worker });
    else if (command.type === 'send') await this.#obey(command.worker, command.order);
    else if (command.type === 'suggest')
      inputs.push({ type: 'suggested', id: command.id, answer: this.#search.answer(command.request) });
    else if (command.type === 'startWorker')
      inputs.push({ type: 'notice', worker: command.worker, notice: { type: 'hello', reports: [], draining: false } });
  }

  async #obey(worker: string, order: Order): Promise<void> {
    if (order.type === 'assign') await this.#start(worker, order.assignment);
    if (order.type === 'task')
      this.#inputs.push({ type: 'notice', worker, notice: { type: 'taskDone', id: order.id } });
    const attempt = 'trial' in order ? this.#attempts.get(order.trial) : undefined;
    if (!attempt) return;
    if (order.type === 'proceed') attempt.decided = order.iteration;
    if (order.type === 'halt')
      attempt.halt = { kind: order.mode === 'pause' ? 'Paused' : 'Stopped', reason: order.reason };
    if (attempt.stepEndsAt === undefined) this.#proceed(attempt);
  }

  async #start(worker: string, assignment: Assignment): Promise<void> {
    const { trial, attempt: number, parameters, judged } = assignment;
    const earlier = this.#earlier.get(trial);
    const blank = { trial, iteration: 0, metrics: {}, values: [], curve: [], marks: [], checkpoints: [] };
    const from = (this.#saves && earlier?.report) || blank;
    const report = { ...from, attempt: number, sequence: 0, seconds: 0, stepSeconds: 0, outcome: undefined };
    const run = earlier?.run ?? (await this.#task.run(parameters));
    const attempt = { worker, assignment, run, report: { ...report, canSave: this.#saves }, decided: judged };
    this.#attempts.set(trial, attempt);
    this.#proceed(attempt);
  }

  #endStep(attempt: Attempt): void {
    const { report, run, assignment } = attempt;
    const seconds = report.seconds + stepSeconds(attempt);
    const [iteration, value] = [report.iteration + 1, run.values[report.iteration] ?? null];
    this.#iterations++;
    attempt.stepEndsAt = undefined;
    attempt.report = { ...report, iteration, values: [value], seconds, stepSeconds: seconds };
    if (value === null) attempt.halt = { kind: 'Diverged', reason: 'Diverged' };
    else if (iteration === this.#task.iterations) {
      this.finished.push([this.#iterations, value]);
      attempt.halt = { kind: 'Completed', reason: 'IterationsReached' };
    }
    const here = { attempt: report.attempt, iteration, value: value ?? undefined };
    const isMark = value !== null && isDecisionPoint(assignment.pace, iteration);
    if (isMark) attempt.report.marks = [...report.marks, here].slice(-32);
    if (this.#saves && (isMark || attempt.halt)) attempt.report.checkpoints = [here];
    if (value !== null) attempt.report.curve = [...report.curve, [iteration, value]];
    if (!attempt.halt) this.#send(attempt);
    this.#proceed(attempt);
  }

  #proceed(attempt: Attempt): void {
    const { report, halt, decided } = attempt;
    if (halt) {
      this.#attempts.delete(report.trial);
      this.#earlier.set(report.trial, attempt);
      this.#send(attempt, halt);
    } else if ((report.marks.at(-1)?.iteration ?? 0) <= decided)
      attempt.stepEndsAt = this.#now + 1000 * stepSeconds(attempt);
  }

  #send(attempt: Attempt, outcome?: Outcome): void {
    attempt.report = { ...attempt.report, sequence: attempt.report.sequence + 1, outcome };
    this.#inputs.push({ type: 'notice', worker: attempt.worker, notice: { type: 'report', report: attempt.report } });
  }
}

/** Of the attempt's next step. */
function stepSeconds({ run, report: { iteration } }: Attempt): number {
  return (run.seconds[iteration] as number) - (run.seconds[iteration - 1] ?? 0);
}

export async function replay(
  task: Task,
  { spec, saves = true }: Replayed,
): Promise<Pick<Replay, 'finished' | 'status'>> {
  const whole = specSchema.parse({
    trainable: { node: 'replayed' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    parameters: task.parameters,
    workers: { reuse: 'Process' },
    ...spec,
    budget: { iterations: task.iterations, ...spec.budget },
  });
  const running = new Replay(task, whole, saves);
  await running.run();
  return running;
}
