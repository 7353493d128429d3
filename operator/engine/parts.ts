import type { Assignment } from '../../trial-runner/protocol/orders.ts';
import type { TrialView } from '../schedulers/contract.ts';
import { createScheduler } from '../schedulers/index.ts';
import { Config } from './config.ts';
import type { Snapshot } from './contract.ts';
import { Admission } from './decisions/admission.ts';
import { NewTrials } from './decisions/new-trials.ts';
import { Planning } from './decisions/planning.ts';
import { Scheduling } from './decisions/scheduling.ts';
import { priorOf } from './decisions/search-history.ts';
import { TotalBudget } from './decisions/total-budget.ts';
import { Diagnostics, mixedImagesCheck } from './life-cycle/diagnostics.ts';
import { FailurePolicy } from './life-cycle/failure-policy.ts';
import { FailureCount } from './life-cycle/failures.ts';
import { Fairness } from './life-cycle/fairness.ts';
import { LifeCycle } from './life-cycle/life-cycle.ts';
import { Retries } from './life-cycle/retries.ts';
import { Spending } from './life-cycle/spending.ts';
import { Outbox } from './outbox.ts';
import type { StatusFacts } from './status/build.ts';
import { StatusWriter } from './status/writer.ts';
import { ModelExport } from './tasks/model-export.ts';
import { Preparation } from './tasks/preparation.ts';
import { Pruning } from './tasks/pruning.ts';
import { TaskSlot } from './tasks/task-slot.ts';
import { Baseline } from './trials/baseline.ts';
import { ChosenPoints } from './trials/chosen-points.ts';
import { Confirmation } from './trials/confirmation.ts';
import { Costs } from './trials/costs.ts';
import { Goal } from './trials/goal.ts';
import { Leaderboard } from './trials/leaderboard.ts';
import { ParetoIndex } from './trials/pareto-index.ts';
import { TrialQueue } from './trials/queue.ts';
import { ResumableTrials } from './trials/resumable.ts';
import { TrialTable } from './trials/table.ts';
import { TrialWrites } from './trials/writes.ts';
import { assignmentOf, chosenParameters } from './workers/assignment.ts';
import { WorkerPool } from './workers/pool.ts';
import { StartUpTimes } from './workers/start-up-times.ts';

/** Each part keeps its state private. Only the Engine has them all: a part or a step names the ones that it uses. */
export interface Parts extends StatusFacts {
  outbox: Outbox;
  queue: TrialQueue;
  goal: Goal;
  fairness: Fairness;
  resumable: ResumableTrials;
  retries: Retries;
  taskSlot: TaskSlot;
  pruning: Pruning;
  startUpTimes: StartUpTimes;
  totalBudget: TotalBudget;
  scheduling: Scheduling;
  planning: Planning;
  admission: Admission;
  status: StatusWriter;
  assign(trial: TrialView): Assignment;
}

/** A part uses only those that are created before it. */
export function createParts(snapshot: Snapshot): Parts {
  const stored = snapshot.experiment.status;
  const created = stored?.created ?? 0;
  const config = new Config(snapshot);
  const { spec, traits, search, initialIterations } = config;
  const { objectives } = spec;
  const outbox = new Outbox();

  const trials = new TrialTable(config.identity.name, created, !traits.population);
  const writes = new TrialWrites(trials, outbox, { created, progressMs: snapshot.progressMs });
  const queue = new TrialQueue(traits.queueOrder, spec.budget.iterations);
  const resumable = new ResumableTrials(config.current.settings);
  const leaderboard = new Leaderboard(objectives[0]);
  const baseline = new Baseline(config);
  const chosenPoints = new ChosenPoints(config, baseline, writes, snapshot.experiment);
  const confirmation = new Confirmation(config, trials, baseline);
  const goal = new Goal(objectives[0]);
  const paretoIndex = objectives.length > 1 ? new ParetoIndex(objectives) : undefined;

  const lifeCycle = new LifeCycle(config, stored);
  const spending = new Spending(config, stored?.used, snapshot.gpusPerWorker);
  const diagnostics = new Diagnostics(outbox, stored?.warnings);
  const fairness = new Fairness(config, diagnostics);
  const failures = new FailureCount(config, trials, stored?.failuresForgiven);
  const retries = new Retries(
    { config, trials, writes, diagnostics, outbox },
    snapshot.experiment.metadata.annotations,
  );

  const pool = new WorkerPool(config, trials, outbox);
  const startUpTimes = new StartUpTimes();
  const costs = new Costs({ config, trials, spending, startUpTimes });
  const totalBudget = new TotalBudget({ config, trials, queue, pool, spending, costs, confirmation });
  const failurePolicy = new FailurePolicy({ config, trials, pool, lifeCycle, retries, diagnostics, outbox });
  const taskSlot = new TaskSlot(config, pool, diagnostics);
  const preparation = new Preparation({ config, taskSlot, lifeCycle, outbox }, stored?.prepared);
  const modelExport = new ModelExport({ config, taskSlot, diagnostics }, stored?.best);
  const pruning = new Pruning({ config, writes, taskSlot, diagnostics });

  const schedule = (): NonNullable<Preparation['schedule']> => preparation.schedule ?? [];
  const scheduler = createScheduler(spec.scheduler, {
    objectives,
    get parameters() {
      return config.spec.parameters;
    },
    seed: search.seed,
    initialIterations,
    schedule,
  });
  const assign = (trial: TrialView): Assignment => ({
    ...assignmentOf(trial, search.seed, scheduler),
    ...(spec.trainable.style && { chosen: chosenParameters(trial, config.spec) }),
    template: config.current.templateHash,
  });
  const newTrials = new NewTrials(
    { config, trials, writes, lifeCycle, preparation, costs, chosenPoints, confirmation, outbox },
    priorOf(spec, snapshot.sources),
  );
  const slots = { config, trials, writes, queue, goal, pool, newTrials, totalBudget, baseline, confirmation };
  const scheduling = new Scheduling({ ...slots, lifeCycle, pruning, outbox }, scheduler);
  const planning = new Planning({ ...slots, lifeCycle, spending, costs, startUpTimes, scheduling, outbox }, scheduler);
  const admission = new Admission({ ...slots, failurePolicy, diagnostics, assign });

  trials.addIndex(
    queue,
    resumable,
    leaderboard,
    baseline,
    chosenPoints,
    confirmation,
    goal,
    fairness,
    failures,
    retries,
    failurePolicy,
    pool,
    pruning,
    spending,
    costs,
    totalBudget,
    planning,
    admission,
    mixedImagesCheck(diagnostics),
  );
  if (paretoIndex) trials.addIndex(paretoIndex);

  const facts = {
    ...slots,
    leaderboard,
    chosenPoints,
    paretoIndex,
    lifeCycle,
    spending,
    failures,
    failurePolicy,
    diagnostics,
    preparation,
    modelExport,
  };
  const status = new StatusWriter(facts, outbox, stored);
  return {
    ...facts,
    outbox,
    fairness,
    resumable,
    retries,
    taskSlot,
    pruning,
    startUpTimes,
    scheduling,
    planning,
    admission,
    status,
    assign,
  };
}
