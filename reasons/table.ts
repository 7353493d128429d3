// Every reason that Tunelet gives, by class. `npm run generate` writes docs/reasons.md from this table.
// Each entry holds the cause and, where there is something to do, the solution. A reason may be in several classes.

type Entry = readonly [cause: string, solution?: string];

export const REASONS = {
  /** The experiment is not advancing, and continues by itself once the cause is gone. */
  stall: {
    InvalidSpec: ['An edit made the spec invalid', 'Fix the field that the message names'],
    SourceMissing: [
      'The experiment in `search.warmStart` or `scheduler.replay` does not exist',
      'Create it in this namespace, or submit without it',
    ],
    SourceNotReady: ['The experiment to replay is still running', 'Wait, or suspend it'],
    FolderInUse: ["Another live experiment writes to this experiment's folder", 'Delete one of the two'],
    CannotRestore: [
      'The experiment is to continue from a folder, but the folder or its Trials are missing, or do not fit the spec',
      'Do as the message says',
    ],
    LongSilence: [
      'A start-up, step, save, load, `prepare` or export seems to hang',
      'Set `budget.stepTimeout`, which also applies to running trials. See [Hangs](hangs.md)',
    ],
    InitContainerWaiting: [
      'After 30 s, an init container of the template has not ended, or a native sidecar has not passed its startup probe',
      'Wait, or see its log and fix the template',
    ],
    NativeSidecarCrashing: [
      "A native sidecar of the template keeps ending, so the pod's other containers do not start",
      'See its log, and fix the template',
    ],
    InsufficientCapacity: [
      "No node is large enough for one pod, or all of them for one trial's pods, and [nothing suggests that one can come](platforms.md#autoscalers)",
      'Request less, or set `workers.autoscaler`',
    ],
    QuotaExceeded: [
      "A ResourceQuota has no room for the pod, or is too small for one trial's pods",
      'Raise the quota, lower `budget.parallel`, or give the template the resources that the message demands',
    ],
    PodRefused: [
      'Pod Security, a webhook or a policy refuses the pod, or its ServiceAccount is missing',
      'Fix the template as the message says',
    ],
    Queued: ["A scheduling gate, such as Kueue's, blocks the pod", 'Wait, or check the queue'],
    Unschedulable: [
      'No node has room, or none has the resource',
      'Wait for a node or an autoscaler, lower `budget.parallel`, or fix requests, selectors and tolerations',
    ],
    ClaimMissing: ['A PersistentVolumeClaim does not exist', 'Create it'],
    ClaimUnbound: ['A PersistentVolumeClaim has no volume yet', 'Check its storage class'],
    SecretMissing: ['A Secret, or a key of it, does not exist', 'Create it, or fix the template'],
    ConfigMapMissing: [
      'A ConfigMap, or a key of it, does not exist',
      "Create it, or fix the template. For the experiment's code, run the same `tunelet submit --code` again",
    ],
    ImageUnavailable: [
      'An image cannot be pulled',
      "Fix its name or pull secret. The container `tunelet` uses the chart's sidecar image",
    ],
    MountFailed: [
      'A volume cannot be attached or mounted',
      'Check the storage driver, and that no other node has a ReadWriteOnce volume attached',
    ],
    ContainerNotCreated: [
      "The kubelet cannot create a container or the pod's sandbox",
      'See the message. The cause is often the security context or the network plugin',
    ],
    SidecarUnreachable: [
      'A sidecar does not answer. Its pod is replaced [once its node is lost](failure-modes.md#when-a-node-is-lost) or after 90 s; after 10 minutes if no sidecar of the experiment has answered',
      '[Allow the operator](operating.md#network-policy) to reach port 9464, and check the node',
    ],
    VolumeNotShared: [
      'A trial cannot see a committed checkpoint',
      'Use a ReadWriteMany claim, or keep the pods on one node',
    ],
    NameTaken: [
      'A Trial or pod of another owner has a name that is needed',
      "Wait until the earlier experiment's objects are gone, or delete them",
    ],
    ApiUnavailable: ['The API server keeps failing to create a pod', 'Check its health'],
    WriteFailed: [
      'The API server keeps failing to store a Trial or the status',
      "Check its health, the operator's permissions, and quotas on object counts",
    ],
    OperatorError: [
      'The operator keeps failing on this experiment',
      "This is a bug. Report it with the stack in the operator's log",
    ],
  },

  experimentSucceeded: {
    TrialsFinished: ['Every trial has finished'],
    GoalReached: ["A trial reached the first objective's `goal`"],
    DurationReached: ['`budget.duration` is used up', 'Raise it to resume the stopped trials'],
    BudgetReached: [
      '`budget.totalIterations` or `gpuHours` is used up, or what is left could not finish a trial',
      'Raise it to resume the stopped trials',
    ],
  },

  experimentFailed: {
    InvalidSpec: [
      'The spec was refused before any pod was created',
      'Fix the field. If it is immutable, create the experiment again',
    ],
    TooManyFailures: [
      'More than `budget.maxFailedTrials` trials failed or, if that is unset, [too many in a row](failure-modes.md#when-trials-fail)',
      'Fix the failure that the message quotes. Unless you fixed it in `template`, then run `tunelet retry`',
    ],
    NoResult: [
      'No trial gave a finite objective or, if there is no objective, no trial succeeded',
      'Fix the failure that the message quotes',
    ],
    CannotCheckpoint: [
      'The scheduler needs checkpoints, and the trainable saves none',
      "Save the model's state, or use a scheduler that only stops trials",
    ],
    PrepareFailed: ['`prepare.command` failed', 'See the message, and `prepare.log` on the volume'],
    ReplayFailed: [
      'The trial to replay has no readable checkpoint',
      "Name another trial, and use that experiment's claim",
    ],
    SearchFailed: [
      'The search algorithm threw an error, or exceeded its time limit',
      'This is a bug. Report it, and use another algorithm',
    ],
  },

  /** The attempt ended through no fault of the trial. It starts again, and uses no retry. */
  disruption: {
    Evicted: ['A drain, a taint or pressure on the node'],
    Preempted: ["The Kubernetes scheduler or Kueue gave the pod's place to another pod"],
    PodDeleted: ['Someone deleted the pod'],
    Terminated: ['The worker got SIGTERM, and the operator has not seen the cause'],
    NodeLost: ['The node was shut down, or [lost](failure-modes.md#when-a-node-is-lost)'],
    NodeRejected: ["The node's kubelet refused the pod"],
    WorkerLost: ['The worker disappeared without a report: while the operator was down, or in a killed local run'],
    Finished: ['The pod ended normally before the attempt did'],
    PeerLost: [
      'The [pods of one trial](several-pods.md#when-a-pod-is-lost) lost their connection, or one of them is missing',
      'If it repeats, [let them reach each other](several-pods.md#the-network)',
    ],
    GroupIncomplete: [
      'There was room for only some pods of a trial, so it [freed them](several-pods.md#waiting-for-room)',
      'Wait, lower `budget.parallel`, or use Kueue',
    ],
    SidecarLate: ['The sidecar did not start in time for the trainable'],
    StartedElsewhere: [
      'An earlier worker had started this attempt and left no report, or another has started a later one',
    ],
  },

  /** Uses one of `budget.retries`. */
  crash: {
    TrainableError: ['The trainable threw an error', 'Fix it. The message has the stack'],
    ProcessExited: ['Its process exited or was killed', 'See the end of its output in the message'],
    TimedOut: [
      'A start-up, step, save or load took longer than `budget.stepTimeout`',
      'See the stack in the message, or raise the limit',
    ],
    OutOfMemory: ['It, or the sidecar, was killed for using too much memory', 'Raise the limit that the message names'],
    ContainerExited: ['Its container ended abruptly, or could not start', "See the exit code, and the node's log"],
    ContainerLost: ['`ContainerExited` as the sidecar saw it. It appears only in `report.json`'],
    SidecarExited: ['The sidecar ended abruptly', 'See the message. If nobody killed it, report it as a bug'],
    InitContainerFailed: ['An init container of the template failed', 'Fix it'],
    PodLimitExceeded: [
      'The pod exceeded its ephemeral storage limit or `activeDeadlineSeconds`',
      'Raise that limit in the template',
    ],
    VolumeError: [
      'The file system gave an error other than full or read-only, often about permissions',
      '[Let the pod write the volume](platforms.md#volumes) as the message says',
    ],
    SharedMemoryFull: [
      "`/dev/shm` is full, which a DataLoader's workers use. A pod has only 64 MiB there",
      'Mount an `emptyDir` with `medium: Memory` at `/dev/shm`',
    ],
    DiskFull: ["A disk other than the experiment's volume is full", 'Free or enlarge the one that the message names'],
    CheckpointMissing: [
      'The checkpoint to resume from is gone or unreadable',
      'Check that the volume is shared, and check `checkpoints.from`',
    ],
    RunnerError: ["An exception in Tunelet's runner", 'This is a bug. Report it with the stack'],
  },

  /** A person has to fix the volume. The trial waits for that, and uses no retry. */
  volume: {
    VolumeFull: ['The volume, or a quota on it, is full', 'Enlarge it, or lower `checkpoints.keep`'],
    VolumeReadOnly: ['The volume is mounted read-only', 'Mount it for writing'],
  },

  /** A retry would end the same way, so the trial fails at once. */
  permanent: {
    LoadError: [
      'A missing file, package, export or `loadCheckpoint`; a syntax error; a config that cannot be merged',
      'Fix the code or the image',
    ],
    InterpreterMissing: ['The program cannot be started', 'Add it to the image, or set `trainable.interpreter`'],
    InvalidResult: [
      'A result is not an object, or is too large or too deeply nested. Or an Optuna objective returned no number, or passed a limit on parameters',
      'See [Metrics](metrics.md)',
    ],
    ObjectiveMissing: [
      'The trial ended, or used up `budget.trialDuration`, and never reported the objective',
      'Use one of the names that the message lists, or see its stack there',
    ],
    CannotCheckpoint: ['The scheduler needs a checkpoint, and nothing was saved', "Save the model's state"],
    CannotReconfigure: [
      "Under `AfterLoad`, `resetConfig` is missing or did not return true. Or a [framework's callback](frameworks.md#after-an-exploit) cannot continue the run",
      'Add it, or use `BeforeLoad`. For a framework, see the message',
    ],
  },

  diverged: {
    Diverged: ['The objective was NaN or infinite', "Narrow the parameters' ranges"],
    NoResultAfterExploit: [
      "A member of a population loaded its donor's checkpoint, and ended without a result",
      "Set `budget.iterations` to the script's length, and count its epochs in a way that a changed batch size does not end",
    ],
  },

  completed: {
    IterationsReached: ['It used up `budget.iterations`', 'Raise that to resume it from its checkpoint'],
    TrialDuration: ['It used up `budget.trialDuration`', 'Raise that to resume it from its checkpoint'],
    StopRule: ['It met a `stop` rule'],
    Done: ['It reported `done`, or called `stop()`'],
    Returned: ['Its function or command ended'],
  },

  stopped: {
    Outperformed: [
      'The scheduler stopped it early. The message gives its rank and the cut-off, or what was predicted for it',
    ],
    Pruned: ['Its Optuna objective raised `TrialPruned`, although no scheduler had stopped it'],
    Superseded: ['A later attempt replaced this one. It appears only in `report.json`'],
    Deleted: ['The Trial was deleted. It appears only in `report.json`'],
  },

  paused: {
    AwaitingOthers: ['It waited for other trials, and freed its slot because another needed it, or after 60 s'],
    AwaitingTurn: ['The scheduler runs another trial first'],
    Suspended: ['`suspend` was set'],
    ParallelLowered: ['`budget.parallel` was lowered'],
    AwaitingBudget: ['The rest of the budget goes to better trials'],
    BudgetRaised: ['It had finished, and a raised budget lets it continue'],
  },

  pending: {
    Resuming: ['It continues from its own checkpoint, or moves from a pod that cannot start to a free one'],
    Retried: ['It had failed, and runs again'],
    Exploited: ["It continues from a donor's checkpoint"],
  },

  warning: {
    LongSilence: [
      "One start-up, step or save has taken 30 minutes, and five times the attempt's longest step. Or `prepare` or an export has taken 30 minutes, or a clean-up was killed after 30 s",
      'Set `budget.stepTimeout`. See [Hangs](hangs.md)',
    ],
    NativeSidecarCrashing: ['A native sidecar of the template crashed while its trial was running', 'See its log'],
    ObjectiveMissing: [
      '25 results had no objective, a command has printed it for 30 s in a form that is not read, or a trial completed without one of the further objectives',
      "Check the metric's name",
    ],
    StopMetricMissing: ['25 results did not have the metric of a `stop` rule', "Check the metric's name"],
    ProgressMissing: ['100 results, or a whole trial, did not have `progress.metric`', "Check the metric's name"],
    UnevenIterations: [
      'Trials are compared at the same iteration, but after different amounts of training',
      '[Set `progress`](progress.md) as the message says',
    ],
    SchedulerIdle: [
      'Trials end by themselves before the scheduler can stop or replace one',
      'Report the objective after each epoch, or let the scheduler decide earlier',
    ],
    NotResumed: [
      '`budget.iterations` was raised, but trials without a checkpoint stay at the old budget',
      'Start a new experiment with the larger budget, and `search.warmStart`',
    ],
    ObjectiveCutShort: [
      'A limit ended an Optuna objective before it returned, so its value is the last one that it reported',
      'Raise the limit that the message names, or leave it out',
    ],
    UnusedParameter: [
      'An Optuna objective never asked for a parameter that `parameters` or `search.initial` gave it',
      'Check its name. If only some trials ask for it, add `when`',
    ],
    ParameterNotApplied: [
      "After an exploit, a large buffer of the model kept the donor's values, and may depend on a changed parameter",
      'Register that buffer with `persistent=False`',
    ],
    AttributeDropped: ['A user attribute of an Optuna trial is too large, or is one too many', 'Write it to a file'],
    NoResultAfterExploit: ['A trial ended for [that reason](#divergence)'],
    CheckpointBehind: [
      "The best trial's checkpoint did not score its value. `status.best.checkpointValue` is what it scored",
      'See the message, and [the winner and its model](progress.md#the-winner-and-its-model)',
    ],
    ModelUnchecked: [
      'The best trial is a command without checkpoints, and the model in its folder may not be the one that scored its value',
      'See the message, and [the winner and its model](progress.md#the-winner-and-its-model)',
    ],
    ParameterMismatch: [
      "A metric has a parameter's name, but another value",
      '[Apply the config after loading](trainables.md#new-parameters-after-a-checkpoint)',
    ],
    CheckpointDamaged: [
      'An attempt skipped a checkpoint that was damaged or failed to load, and resumed from an earlier one',
      'Check the volume if it happens again. The skipped files are kept',
    ],
    CheckpointChanged: [
      'A checkpoint was still being written after its save had ended',
      'Let the save wait for its [background work](storage.md#saves-that-finish-in-the-background)',
    ],
    CannotCheckpoint: [
      'A trial was paused with nothing saved, and will repeat iterations. Or the scheduler still waits for its first checkpoint',
      "Add `storage`, and save the model's state",
    ],
    CodeChanged: [
      'In a local run: the code was edited between two runs of one folder, and trials of both are ranked together',
      'If the edit changes the results, use a new folder',
    ],
    PeerUnreachable: [
      "A trial's first pod has tried to reach another for 10 s",
      '[Let them reach each other](several-pods.md#the-network)',
    ],
    RanksApart: [
      "By a trial's first result, no rank had connected to `MASTER_ADDR` and `MASTER_PORT`, so each may be training alone",
      'Let the script [join the others](several-pods.md#what-each-pod-gets). If its ranks meet in another way, nothing',
    ],
    RankBehind: [
      'A rank did not reach a `tunelet:ready` in time, so a checkpoint was skipped or may lack its shard. Or it did not exit after rank 0',
      'See the message, and [Checkpoints](several-pods.md#checkpoints)',
    ],
    ClaimNotShared: ['The claim is not ReadWriteMany', 'Use one that is, or keep the pods on one node'],
    VolumeNotShared: [
      'A trial could not see a committed checkpoint',
      'Use a ReadWriteMany claim, or keep the pods on one node',
    ],
    VolumeSlow: [
      'An operation on a network or FUSE volume has blocked a sidecar for a minute. After ten, its pod is replaced',
      'Check the storage server and its driver',
    ],
    SourceMissing: ['An experiment in `search.warmStart` was deleted after this one had started'],
    MetricUnreadable: [
      'A command gave a value that is not exactly one number, such as `0,5` or `1.2k`, for a metric that the spec names',
      'Print a plain number. See [Metrics of a command](command-metrics.md#numbers)',
    ],
    MetricAmbiguous: [
      "Two series of a command's metrics have one name, such as a training and a validation `loss`",
      'Give each its own name',
    ],
    MetricFileDamaged: [
      'A row of a CSV file or a record of an event file was malformed or half-written, and was skipped',
      'Check how the script writes it, and the volume',
    ],
    MetricsLate: [
      "A command's results came long after they were measured, or only the last one came",
      'Flush the log after each evaluation. See [Metrics of a command](command-metrics.md#late-results)',
    ],
    MetricSourceFailed: ['A scrape or a PromQL query failed', 'See [Metrics](metrics.md)'],
    BestStoppedEarly: [
      'The best trial is one that the scheduler stopped: the trials that trained longer failed, or ended with worse values',
      'Check the failed trials. If the objective gets worse with training, lower `budget.iterations` or use `scope: best`',
    ],
    NotConfirmed: ['The experiment ended before the repeats of `confirm` had', 'Raise the limit that ended it'],
    WinnerUnclear: ['Under `confirm`, the gap between the best means may be chance', 'Raise `confirm.seeds`'],
    SeedUnused: ['Under `confirm`, every repeat gave the same value', "Seed the trainable from the trial's seed"],
    PointsNotRun: ['The experiment ended before every entry of `search.initial` had a trial', 'Raise the budget'],
    NoFinishedModel: [
      '`budget.totalIterations` or `gpuHours` ran out before any trial had trained to its end',
      'Raise it. The trials continue from their checkpoints',
    ],
    ManyFailures: [
      'Five or more trials in a row failed. The search continued, because other trials have results',
      'Exclude those parameters, or fix the cause and run `tunelet retry`',
    ],
    MixedImages: ['Trials have run different images', 'Name the image by its digest'],
    ExportFailed: ['The best model was not exported', 'See the message. The checkpoint is still there'],
    CannotExport: ['The cause of `ExportFailed` when the code no longer has an export method'],
    FilesMissing: [
      'A restored folder lacks the results and checkpoints of trials that have trained',
      'Copy them into the folder',
    ],
    NotRecorded: [
      "The record in the experiment's folder is not up to date, so the results need the Experiment",
      'Fix the cause in the message, and edit the spec to try again',
    ],
    PruneFailed: [
      'Old checkpoints could not be deleted. It is tried again after a minute',
      "Check the volume's permissions",
    ],
    BadNotice: [
      'A sidecar broke the protocol, and its stream was reopened',
      'Use the sidecar and the operator of the same release',
    ],
  },

  specWarning: {
    GridCutShort: ['`budget.trials` is less than the size of the grid', 'Raise it'],
    PopulationCutShort: ['`budget.totalIterations` cannot finish every member of the population', 'Raise it'],
    InitialCutShort: ['`budget.trials` is less than the length of `search.initial`', 'Raise it'],
    DefaultMissing: ['Some parameters have a `default`, and this one has none', 'Give it one'],
    SingleValue: ['A step is wider than its range', 'Use a smaller step'],
    RepeatedChoice: ['A `choice` lists a value twice', 'Remove one'],
    GoalUnused: ['An objective after the first has a `goal`', 'Put that objective first'],
    SchedulerIdle: ['`budget.iterations` is too low for the scheduler to act', 'Decide earlier, or train longer'],
    WarmStartUnused: ['The algorithm does not learn from `search.warmStart`', 'Use `auto`'],
    IdleSlots: ['`workers.trialsPerPod` is greater than `budget.parallel`', 'Raise `parallel`'],
    NoStorage: ['`suspend` is set without `storage`, so trials start again from the beginning', 'Submit with a claim'],
    ArgumentMisread: [
      'A script will refuse or misread a value in the form that `command` gives it',
      '[Write the argument](commands.md#arguments-and-variables) as the message says',
    ],
    UnusedParameter: [
      'A parameter is in no argument of `command`, and the script is not known to read `TUNELET_CONFIG`',
      'Add its placeholder, or remove the parameter',
    ],
    SharedOutput: [
      'Parallel trials of a command share a folder or a metrics file',
      'Pass `{{trial.dir}}` as the output folder',
    ],
    ScopeMismatch: [
      'A script keeps its best model, while trials are ranked by their last value',
      'Set `scope: best` on the first objective',
    ],
    UnsplitCommand: ['A command is one string with spaces', 'Make each argument a list item'],
  },

  event: {
    Exploit: ["A trial continues from a donor's checkpoint"],
    Restored: ['The experiment continues from the files of an earlier one'],
    NotRestored: ['The experiment names an earlier folder, but does not continue from it. The message says why'],
    TrialRefused: ['Someone else created a Trial, and it is not run', 'Delete it, and use `search.initial`'],
    Prepared: ['`prepare` has filled the shared folder'],
    Purged: ["`storage.onDelete: Delete` has removed the experiment's folder"],
    PurgeAbandoned: [
      'Removing the folder failed or took over 5 minutes outside a queue, or the finalizer was missing. The Experiment is gone',
      'Delete the folder by hand',
    ],
    NewerFormat: ['A later release wrote the status, so this operator leaves the experiment alone', 'Upgrade Tunelet'],
    NoGpu: ['In a local run: the template asks for a GPU and the machine has none, so trials run on the CPU'],
    FewGpus: ["In a local run: the machine's GPUs fit fewer trials than `budget.parallel`"],
    VariablesUnset: [
      'In a local run: the template takes variables from Secrets or ConfigMaps',
      'Set them in your shell',
    ],
  },
} as const satisfies Record<string, Record<string, Entry>>;

export type ReasonClass = keyof typeof REASONS;

/** The reasons of the given classes, or all. */
export type Reason<Class extends ReasonClass = ReasonClass> = { [C in Class]: keyof (typeof REASONS)[C] }[Class] &
  string;

export interface Cause<Class extends ReasonClass = ReasonClass> {
  reason: Reason<Class>;
  message: string;
}

/** The longest message in a status, an Event or a report. */
export const MAX_MESSAGE_LENGTH = 4096;

export function because<const R extends Reason>(reason: R, message: string): { reason: R; message: string } {
  return { reason, message: message.slice(0, MAX_MESSAGE_LENGTH) };
}

export function hasClass<Class extends ReasonClass>(reason: string | undefined, name: Class): reason is Reason<Class> {
  return reason !== undefined && Object.hasOwn(REASONS[name], reason);
}

/**
 * Types a reason that was read from storage or from the wire. A later release may have written one that this table
 * lacks: it is kept and shown, and belongs to no class.
 */
export function storedReason(reason: string): Reason;
export function storedReason(reason: string | undefined): Reason | undefined;
export function storedReason(reason: string | undefined): Reason | undefined {
  return reason as Reason | undefined;
}
