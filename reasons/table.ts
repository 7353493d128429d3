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
    InsufficientCapacity: ['No node is large enough for one pod', 'Request less, or set `workers.autoscaler`'],
    QuotaExceeded: ['A ResourceQuota has no room for the pod', 'Raise the quota, or lower `budget.parallel`'],
    PodRefused: [
      'Pod Security, a webhook or a policy refuses the pod, or its ServiceAccount is missing',
      'Fix the template as the message says',
    ],
    Queued: ["A scheduling gate, such as Kueue's, blocks the pod", 'Wait, or check the queue'],
    Unschedulable: ['No node has room', 'Wait, lower `budget.parallel`, or fix requests, selectors and tolerations'],
    ClaimMissing: ['A PersistentVolumeClaim does not exist', 'Create it'],
    ClaimUnbound: ['A PersistentVolumeClaim has no volume yet', 'Check its storage class'],
    SecretMissing: ['A Secret, or a key of it, does not exist', 'Create it, or fix the template'],
    ConfigMapMissing: ['A ConfigMap, or a key of it, does not exist', 'Create it, or fix the template'],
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
      'A sidecar does not answer. Its pod is replaced after 90 s, or after 10 minutes if it never answered',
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
  },

  experimentFailed: {
    InvalidSpec: [
      'The spec was refused before any pod was created',
      'Fix the field. If it is immutable, create the experiment again',
    ],
    TooManyFailures: [
      'More than `budget.maxFailedTrials` trials failed or, if that is unset, 5 in a row',
      'Fix the failure that the message quotes',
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
    NodeLost: ['The node was lost or shut down'],
    NodeRejected: ["The node's kubelet refused the pod"],
    WorkerLost: ['The worker disappeared without a report: while the operator was down, or in a killed local run'],
    Finished: ['The pod ended normally before the attempt did'],
    SidecarLate: ['The sidecar did not start in time for the trainable'],
    StartedElsewhere: ['An earlier worker had started this attempt, and left no report'],
  },

  /** Uses one of `budget.retries`. */
  crash: {
    TrainableError: ['The trainable threw an error', 'Fix it. The message has the stack'],
    ProcessExited: ['Its process exited or was killed', 'See the end of its output in the message'],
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
      'Set `fsGroup` or `runAsUser` in the template',
    ],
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
    InvalidResult: ['A result is not an object, or is too large or too deeply nested', 'See [Metrics](metrics.md)'],
    ObjectiveMissing: [
      'The trial ended and never reported the objective',
      'Use one of the names that the message lists',
    ],
    CannotCheckpoint: ['The scheduler needs a checkpoint, and nothing was saved', "Save the model's state"],
    CannotReconfigure: [
      'Under `AfterLoad`, `resetConfig` is missing or did not return true',
      'Add it, or use `BeforeLoad`',
    ],
  },

  diverged: {
    Diverged: ['The objective was NaN or infinite', "Narrow the parameters' ranges"],
  },

  completed: {
    IterationsReached: ['It used up `budget.iterations`', 'Raise that to resume it from its checkpoint'],
    TrialDuration: ['It used up `budget.trialDuration`', 'Raise that to resume it from its checkpoint'],
    StopRule: ['It met a `stop` rule'],
    Done: ['It reported `done`, or called `stop()`'],
    Returned: ['Its function or command ended'],
  },

  stopped: {
    Outperformed: ['The scheduler stopped it early. The message gives its rank and the cut-off'],
    Superseded: ['A later attempt replaced this one. It appears only in `report.json`'],
    Deleted: ['The Trial was deleted. It appears only in `report.json`'],
  },

  paused: {
    AwaitingOthers: ['It waited for other trials, and freed its slot because another needed it, or after 60 s'],
    AwaitingTurn: ['The scheduler runs another trial first'],
    Suspended: ['`suspend` was set'],
    ParallelLowered: ['`budget.parallel` was lowered'],
    BudgetRaised: ['It had finished, and a raised budget lets it continue'],
  },

  pending: {
    Resuming: ['It continues from its own checkpoint'],
    Exploited: ["It continues from a donor's checkpoint"],
  },

  warning: {
    LongSilence: [
      "One start-up, step or save has taken 30 minutes, and five times the attempt's longest step. Or `prepare` or an export has taken 30 minutes",
      'If it hangs, delete the pod, which also lets `suspend` complete. `budget.trialDuration` sets a limit',
    ],
    ObjectiveMissing: [
      '25 results had no objective, or a trial completed without one of the further objectives',
      "Check the metric's name",
    ],
    StopMetricMissing: ['25 results did not have the metric of a `stop` rule', "Check the metric's name"],
    ParameterMismatch: [
      "A metric has a parameter's name, but another value",
      '[Apply the config after loading](trainables.md#new-parameters-after-a-checkpoint)',
    ],
    CheckpointDamaged: [
      'An attempt skipped a damaged checkpoint, and resumed from an earlier one',
      'Check the volume if it happens again',
    ],
    CannotCheckpoint: [
      'A trial was paused with nothing saved, and will repeat iterations',
      "Add `storage`, and save the model's state",
    ],
    ClaimNotShared: ['The claim is not ReadWriteMany', 'Use one that is, or keep the pods on one node'],
    VolumeNotShared: [
      'A trial could not see a committed checkpoint',
      'Use a ReadWriteMany claim, or keep the pods on one node',
    ],
    SourceMissing: ['An experiment in `search.warmStart` was deleted after this one had started'],
    MetricSourceFailed: ['A scrape or a PromQL query failed', 'See [Metrics](metrics.md)'],
    BestStoppedEarly: [
      'The best trial is one that the scheduler stopped: the trials that trained longer failed, or ended with worse values',
      'Check the failed trials. If the objective gets worse with training, lower `budget.iterations` or use `scope: best`',
    ],
    MixedImages: ['Trials have run different images', 'Name the image by its digest'],
    ExportFailed: ['The best model was not exported', 'See the message. The checkpoint is still there'],
    CannotExport: ['The cause of `ExportFailed` when the code no longer has an export method'],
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
    InitialCutShort: ['`budget.trials` is less than the length of `search.initial`', 'Raise it'],
    SingleValue: ['A step is wider than its range', 'Use a smaller step'],
    RepeatedChoice: ['A `choice` lists a value twice', 'Remove one'],
    GoalUnused: ['An objective after the first has a `goal`', 'Put that objective first'],
    SchedulerIdle: ['`budget.iterations` is too low for the scheduler to act', 'Decide earlier, or train longer'],
    WarmStartUnused: ['The algorithm does not learn from `search.warmStart`', 'Use `auto`'],
    IdleSlots: ['`workers.trialsPerPod` is greater than `budget.parallel`', 'Raise `parallel`'],
    NoStorage: ['`suspend` is set without `storage`, so trials start again from the beginning', 'Submit with a claim'],
    UnsplitCommand: ['A command is one string with spaces', 'Make each argument a list item'],
  },

  event: {
    Exploit: ["A trial continues from a donor's checkpoint"],
    Prepared: ['`prepare` has filled the shared folder'],
    Purged: ["`storage.onDelete: Delete` has removed the experiment's folder"],
    PurgeAbandoned: [
      'Removing the folder failed, or took over 5 minutes. The Experiment is gone',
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
