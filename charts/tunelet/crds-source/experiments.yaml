# Generated from operator/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: experiments.tunelet.dev
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tunelet.dev
  scope: Namespaced
  names:
    kind: Experiment
    listKind: ExperimentList
    plural: experiments
    singular: experiment
    shortNames:
      - exp
    categories:
      - tunelet
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Best
          type: number
          jsonPath: .status.best.value
        - name: Pending
          type: integer
          jsonPath: .status.trials.pending
          priority: 1
        - name: Running
          type: integer
          jsonPath: .status.trials.running
        - name: Paused
          type: integer
          jsonPath: .status.trials.paused
          priority: 1
        - name: Succeeded
          type: integer
          jsonPath: .status.trials.succeeded
        - name: Stopped
          type: integer
          jsonPath: .status.trials.stopped
        - name: Failed
          type: integer
          jsonPath: .status.trials.failed
        - name: Planned
          type: integer
          jsonPath: .status.planned
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Best-Trial
          type: string
          jsonPath: .status.best.trial
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: "A hyperparameter search: what to train, over which space, and within which budget."
          required:
            - spec
          x-kubernetes-validations:
            - rule: "!has(oldSelf.spec.search.initial) || size(oldSelf.spec.search.initial) == 0 || (has(oldSelf.status) && has(oldSelf.status.reason) && oldSelf.status.reason == 'InvalidSpec') || (has(oldSelf.status) && has(oldSelf.status.space) && has(oldSelf.status.space.accepted) && size(oldSelf.spec.search.initial) > oldSelf.status.space.accepted) || (has(self.spec.search.initial) && (size(self.spec.search.initial) > size(oldSelf.spec.search.initial) || self.spec.search.initial == oldSelf.spec.search.initial))"
              message: entries can be added at the end, but earlier ones cannot change or go; `tunelet add` may have added some
              fieldPath: .spec.search.initial
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 63
            spec:
              description: What to run.
              type: object
              properties:
                trainable:
                  type: object
                  properties:
                    node:
                      description: "A JavaScript or TypeScript class or function: `file` or `file#Export`."
                      type: string
                      minLength: 1
                      maxLength: 4096
                    python:
                      description: "A Python class or function: `module:name` or `file.py:name`."
                      type: string
                      minLength: 1
                      maxLength: 4096
                    command:
                      description: Any program, as an argument list with placeholders such as `{{lr}}`.
                      minItems: 1
                      maxItems: 1024
                      type: array
                      items:
                        type: string
                    interpreter:
                      description: The argument list that runs a class or function, by default `node` or `python3`. Wrappers go here.
                      minItems: 1
                      maxItems: 1024
                      type: array
                      items:
                        type: string
                    framework:
                      description: "For a command: Tunelet adds its callback to the unchanged script, and reads that library's metrics."
                      type: string
                      enum:
                        - lightning
                        - transformers
                        - wandb
                    style:
                      description: "`optuna`: the Python function takes an Optuna `trial`, and its `suggest_*` calls define the space."
                      type: string
                      enum:
                        - optuna
                    reconfigure:
                      default: BeforeLoad
                      description: "`AfterLoad` sets up with the donor's config, loads its checkpoint, then resets to the new config."
                      type: string
                      enum:
                        - BeforeLoad
                        - AfterLoad
                  description: What a trial runs. Relative paths start at the file's folder locally, and in a pod at `code` or else the working directory.
                  x-kubernetes-validations:
                    - rule: "(has(self.node) ? 1 : 0) + (has(self.python) ? 1 : 0) + (has(self.command) ? 1 : 0) == 1"
                      message: needs exactly one of node, python, command
                code:
                  description: Source files to unpack in each pod, so that an edit needs no new image. `tunelet submit --code` sets it.
                  type: object
                  properties:
                    configMap:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      description: The ConfigMap that contains the snapshot.
                  required:
                    - configMap
                objectives:
                  default: []
                  description: What to optimise. The first drives the scheduler and `status.best`. A plain sweep needs none.
                  maxItems: 4
                  type: array
                  items:
                    type: object
                    properties:
                      metric:
                        type: string
                        minLength: 1
                        maxLength: 256
                        description: The name of a metric that the trainable reports. Nested names are joined with `/`.
                      mode:
                        type: string
                        enum:
                          - min
                          - max
                        description: Whether lower or higher is better.
                      scope:
                        default: last
                        description: Whether a trial scores its last value or its best.
                        type: string
                        enum:
                          - last
                          - best
                      goal:
                        description: The experiment finishes when the first objective reaches this.
                        type: number
                      onGoal:
                        description: "What the trial that reached `goal` does: `Stop` there (the default), or `Finish` its training."
                        type: string
                        enum:
                          - Stop
                          - Finish
                    required:
                      - metric
                      - mode
                progress:
                  description: The clock that budgets, schedulers and curves use. Without it, each result is one iteration.
                  type: object
                  properties:
                    metric:
                      type: string
                      minLength: 1
                      maxLength: 256
                      description: A metric that grows with training, such as `epoch` or `step`.
                    every:
                      default: 1
                      description: How much of that metric is one iteration.
                      type: number
                      minimum: 0
                      exclusiveMinimum: true
                    zeroBased:
                      default: false
                      description: True if the first iteration is reported as 0.
                      type: boolean
                  required:
                    - metric
                config:
                  description: Fixed values. Parameters are merged over them.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                configText:
                  description: Fixed values as YAML text, in which `1.0`, nulls and infinities keep their types.
                  type: string
                  maxLength: 204800
                parameters:
                  default: []
                  description: The search space.
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 128
                        description: Its place in the config. A `/` nests (`optimizer/lr`, `layers/0/size`), and a dot is a plain character.
                      float:
                        description: A real number in a range.
                        type: object
                        properties:
                          min:
                            type: number
                            description: The lowest value, inclusive.
                          max:
                            type: number
                            description: The highest value, inclusive.
                          step:
                            description: Take only `min` plus a whole number of steps.
                            type: number
                            minimum: 0
                            exclusiveMinimum: true
                          scale:
                            default: linear
                            description: "`log` gives each order of magnitude the same weight, and needs a `min` over 0."
                            type: string
                            enum:
                              - linear
                              - log
                        required:
                          - min
                          - max
                        x-kubernetes-validations:
                          - rule: self.min <= self.max
                            message: min must not exceed max
                          - rule: self.scale != 'log' || double(self.min) > 0.0
                            message: must be greater than 0 on a log scale
                            fieldPath: .min
                      int:
                        description: A whole number in a range.
                        type: object
                        properties:
                          min:
                            type: integer
                            description: The lowest value, inclusive.
                          max:
                            type: integer
                            description: The highest value, inclusive.
                          step:
                            description: Take only `min` plus a whole number of steps.
                            type: integer
                            minimum: 1
                          scale:
                            default: linear
                            description: "`log` gives each order of magnitude the same weight, and needs a `min` over 0."
                            type: string
                            enum:
                              - linear
                              - log
                        required:
                          - min
                          - max
                        x-kubernetes-validations:
                          - rule: self.min <= self.max
                            message: min must not exceed max
                          - rule: self.scale != 'log' || double(self.min) > 0.0
                            message: must be greater than 0 on a log scale
                            fieldPath: .min
                      normal:
                        description: A real number from a normal distribution.
                        type: object
                        properties:
                          mean:
                            type: number
                            description: The mean.
                          stddev:
                            type: number
                            minimum: 0
                            exclusiveMinimum: true
                            description: The standard deviation.
                          step:
                            description: Round to a multiple of this.
                            type: number
                            minimum: 0
                            exclusiveMinimum: true
                        required:
                          - mean
                          - stddev
                      choice:
                        description: "One of these JSON values. Numbers are all floats if one is, unless the list marks its floats, as in `[1, {$float: 1.0}]`."
                        minItems: 1
                        maxItems: 1024
                        type: array
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      derived:
                        description: A multiple of another parameter.
                        type: object
                        properties:
                          from:
                            type: string
                            minLength: 1
                            maxLength: 128
                            description: The numeric parameter that this one follows.
                          multiply:
                            type: number
                            description: The factor.
                        required:
                          - from
                          - multiply
                      default:
                        description: The value in use today. The defaults are the first trial, and the search begins near them if they do well.
                        x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      grid:
                        description: Cross all of this parameter's values with every sample of the others.
                        type: boolean
                      when:
                        description: Makes the parameter conditional. While it is inactive, it is absent.
                        type: object
                        properties:
                          parameter:
                            type: string
                            minLength: 1
                            maxLength: 128
                            description: A `choice`, an `int`, or a `float` with a step.
                          in:
                            minItems: 1
                            maxItems: 1024
                            type: array
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            description: The values of that parameter under which this one is active.
                        required:
                          - parameter
                          - in
                    required:
                      - name
                    oneOf:
                      - required:
                          - float
                      - required:
                          - int
                      - required:
                          - normal
                      - required:
                          - choice
                      - required:
                          - derived
                search:
                  description: How the parameters of new trials are picked.
                  default: {}
                  type: object
                  properties:
                    algorithm:
                      default: auto
                      description: "`auto` picks one to suit the space and the budget, and the status shows which."
                      type: string
                      enum:
                        - auto
                        - random
                        - grid
                        - sobol
                        - tpe
                        - gp
                        - cmaes
                    seed:
                      description: Makes the search repeatable. If it is unset, a random one is picked and stored in the status.
                      type: integer
                      minimum: 0
                    initial:
                      description: Points to try first, as maps from parameter name to value. The search fills in what they leave out. More may be added at the end.
                      maxItems: 1024
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    warmStart:
                      description: Earlier experiments whose trials to learn from.
                      maxItems: 16
                      type: array
                      items:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                scheduler:
                  description: Stops, pauses or replaces trials by their results. Without one, each trial runs to its end.
                  type: object
                  properties:
                    auto:
                      description: Predicts where each curve will end, and decides what to start, continue, pause and stop.
                      type: object
                      properties:
                        minIterations:
                          description: No trial is stopped or paused before this iteration. The default is a 20th of `budget.iterations`, rounded up.
                          type: integer
                          minimum: 1
                          maximum: 1000000000
                    pbt:
                      description: "Population based training: poor members continue from the checkpoints of good ones, with changed parameters."
                      type: object
                      properties:
                        interval:
                          type: integer
                          minimum: 1
                          maximum: 1000000000
                          description: The iterations between two comparisons.
                        burnIn:
                          default: 0
                          description: No member is replaced before this iteration.
                          type: integer
                          minimum: 0
                          maximum: 1000000000
                        quantile:
                          default: 0.25
                          description: This share of the population, the worst, copies from the same share of the best.
                          type: number
                          minimum: 0
                          maximum: 0.5
                        synchronous:
                          default: false
                          description: Wait for every member at each comparison.
                          type: boolean
                        mutate:
                          description: The parameters to change at an exploit, by default the `float` ones. The rest come from the donor.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 128
                        intervalGrowth:
                          description: Each interval is this many times as long as the one before. Unset, all are equal.
                          type: number
                          minimum: 1.05
                          maximum: 10
                        rankBy:
                          description: "`Improvement` adds a member's gain since the last comparison to its value. The default is `Value`."
                          type: string
                          enum:
                            - Value
                            - Improvement
                        resample:
                          default: 0.25
                          description: The chance that a parameter is drawn anew, not perturbed.
                          type: number
                          minimum: 0
                          maximum: 1
                        factors:
                          default:
                            - 0.8
                            - 1.2
                          description: A perturbed number is multiplied by one of these.
                          minItems: 1
                          maxItems: 16
                          type: array
                          items:
                            type: number
                            minimum: 0
                            exclusiveMinimum: true
                      required:
                        - interval
                    pb2:
                      description: "Population based bandits: as `pbt`, but a Gaussian process picks the new parameters."
                      type: object
                      properties:
                        interval:
                          type: integer
                          minimum: 1
                          maximum: 1000000000
                          description: The iterations between two comparisons.
                        burnIn:
                          default: 0
                          description: No member is replaced before this iteration.
                          type: integer
                          minimum: 0
                          maximum: 1000000000
                        quantile:
                          default: 0.25
                          description: This share of the population, the worst, copies from the same share of the best.
                          type: number
                          minimum: 0
                          maximum: 0.5
                        synchronous:
                          default: false
                          description: Wait for every member at each comparison.
                          type: boolean
                        mutate:
                          description: The parameters to change at an exploit, by default the `float` ones. The rest come from the donor.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 128
                      required:
                        - interval
                    replay:
                      description: Trains one model from the start, on the schedule that a population found.
                      type: object
                      properties:
                        experiment:
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Experiment that found the schedule.
                        trial:
                          description: The Trial whose schedule to follow, by default that experiment's best.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      required:
                        - experiment
                    asha:
                      description: Asynchronous successive halving. It needs `budget.iterations`.
                      type: object
                      properties:
                        minIterations:
                          default: 1
                          description: No trial is stopped or paused before this iteration.
                          type: integer
                          minimum: 1
                          maximum: 1000000000
                        reductionFactor:
                          default: 4
                          type: integer
                          minimum: 2
                          maximum: 100
                          description: One trial in this many passes each rung.
                        mode:
                          default: Stop
                          description: What happens to a trial that does not pass a rung. A paused one may be promoted later.
                          type: string
                          enum:
                            - Stop
                            - Pause
                    hyperband:
                      description: Brackets of synchronous successive halving. It needs `budget.iterations`.
                      type: object
                      properties:
                        minIterations:
                          default: 1
                          description: No trial is stopped or paused before this iteration.
                          type: integer
                          minimum: 1
                          maximum: 1000000000
                        reductionFactor:
                          default: 3
                          type: integer
                          minimum: 2
                          maximum: 100
                          description: One trial in this many passes each rung.
                    median:
                      description: Stops a trial that is worse than the median of the others.
                      type: object
                      properties:
                        minIterations:
                          default: 1
                          description: No trial is stopped or paused before this iteration.
                          type: integer
                          minimum: 1
                          maximum: 1000000000
                        minTrials:
                          default: 3
                          description: The fewest trials to take a median of.
                          type: integer
                          minimum: 1
                          maximum: 100000
                  x-kubernetes-validations:
                    - rule: "(has(self.auto) ? 1 : 0) + (has(self.pbt) ? 1 : 0) + (has(self.pb2) ? 1 : 0) + (has(self.replay) ? 1 : 0) + (has(self.asha) ? 1 : 0) + (has(self.hyperband) ? 1 : 0) + (has(self.median) ? 1 : 0) == 1"
                      message: needs exactly one of auto, pbt, pb2, replay, asha, hyperband, median
                budget:
                  description: How much to run. Raising it resumes a finished experiment.
                  default: {}
                  type: object
                  properties:
                    trials:
                      description: The number of trials in all, or the population. A grid's default is its size; other searches need this, `totalIterations`, `gpuHours` or `duration`.
                      type: integer
                      minimum: 1
                      maximum: 100000
                    parallel:
                      description: "The most trials that run at once: by default 1, or the whole population."
                      type: integer
                      minimum: 1
                      maximum: 100000
                    iterations:
                      description: A trial succeeds after this many iterations.
                      type: integer
                      minimum: 1
                      maximum: 1000000000
                    totalIterations:
                      description: The iterations of all trials together. The last of them finish the best trials.
                      type: integer
                      minimum: 1
                    gpuHours:
                      description: The time of all trials together, times each one's GPUs. The last of it finishes the best trials.
                      type: number
                      minimum: 0
                      exclusiveMinimum: true
                    duration:
                      description: The time for the experiment, such as `1h30m`. Suspension and the wait for a first pod do not count.
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    trialDuration:
                      description: The time for each trial, over all its attempts.
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    stepTimeout:
                      description: The longest that a start-up, step, save, load, `prepare` or export may take before it is tried again.
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    retries:
                      default: 2
                      description: How often a crashed trial starts again with no new checkpoint in between. Disruptions use none.
                      type: integer
                      minimum: 0
                      maximum: 1000
                    maxFailedTrials:
                      description: The failed trials to tolerate. Unset, 5 in a row fail an experiment that has no results.
                      type: integer
                      minimum: 0
                      maximum: 100000
                confirm:
                  description: After the search, the best configurations train again on new seeds, and the best mean wins.
                  type: object
                  properties:
                    top:
                      type: integer
                      minimum: 1
                      maximum: 31
                      description: How many configurations train again. So do the defaults, if there are any.
                    seeds:
                      type: integer
                      minimum: 1
                      maximum: 100
                      description: The new trials of each, beyond `budget.trials`.
                  required:
                    - top
                    - seeds
                stop:
                  default: []
                  description: A trial succeeds when it meets any of these rules, or when its result has a truthy `done`.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      metric:
                        type: string
                        minLength: 1
                        maxLength: 256
                        description: The name of any metric.
                      atLeast:
                        description: Met when the metric is this or more.
                        type: number
                      atMost:
                        description: Met when the metric is this or less.
                        type: number
                      plateau:
                        description: Met when the metric has stopped changing.
                        type: object
                        properties:
                          window:
                            type: integer
                            minimum: 2
                            maximum: 1000
                            description: The number of latest results to look at.
                          tolerance:
                            type: number
                            minimum: 0
                            description: The most that the highest may exceed the lowest.
                        required:
                          - window
                          - tolerance
                    required:
                      - metric
                    x-kubernetes-validations:
                      - rule: "(has(self.atLeast) ? 1 : 0) + (has(self.atMost) ? 1 : 0) + (has(self.plateau) ? 1 : 0) == 1"
                        message: needs exactly one of atLeast, atMost, plateau
                checkpoints:
                  description: When to save, and what to keep. A scheduler or a disruption also takes one when it needs it.
                  default: {}
                  type: object
                  properties:
                    every:
                      description: Save at each multiple of this many iterations.
                      type: integer
                      minimum: 1
                      maximum: 1000000000
                    period:
                      default: 10m
                      description: Save when this much time has passed since the last checkpoint.
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    keep:
                      default: 2
                      description: The latest checkpoints to keep for each trial; 0 keeps all.
                      type: integer
                      minimum: 0
                      maximum: 32
                    keepBest:
                      default: true
                      description: Also keep each trial's best checkpoint.
                      type: boolean
                    atEnd:
                      default: true
                      description: Save when a trial ends.
                      type: boolean
                    from:
                      description: "A checkpoint that every trial starts from: its path, as a status gives it."
                      type: string
                      minLength: 1
                      maxLength: 4096
                storage:
                  description: The volume for checkpoints, results and logs. A local run uses its own folder.
                  type: object
                  properties:
                    claimName:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      description: A PersistentVolumeClaim. Across nodes it must be ReadWriteMany.
                    subPath:
                      description: "The folder of the volume to use: a relative path, without `..`."
                      type: string
                      minLength: 1
                      maxLength: 1024
                    onDelete:
                      default: Retain
                      description: What happens to the experiment's folder when the Experiment is deleted.
                      type: string
                      enum:
                        - Retain
                        - Delete
                  required:
                    - claimName
                prepare:
                  description: Runs once before any trial, and fills a folder that all trials read.
                  type: object
                  properties:
                    command:
                      minItems: 1
                      maxItems: 1024
                      type: array
                      items:
                        type: string
                      description: An argument list, in which `{{shared.dir}}` is the folder to fill.
                  required:
                    - command
                metrics:
                  description: Further sources of metrics.
                  type: object
                  properties:
                    patterns:
                      description: "For a command: JavaScript regular expressions with the groups `name` and `value`, tried on each line."
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 4096
                    file:
                      description: "For a command: a file or glob of lines or CSV, read as it grows. It may contain placeholders; a relative path starts at the log folder."
                      type: string
                      minLength: 1
                      maxLength: 4096
                    tensorboard:
                      description: "For a command: `true` reads the TensorBoard event files in the log folder. A string names another folder."
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    scrape:
                      description: The trainable's own Prometheus endpoint.
                      type: object
                      properties:
                        port:
                          type: integer
                          minimum: 1
                          maximum: 65535
                          description: The port that the trainable listens on.
                        path:
                          default: /metrics
                          description: The path of the endpoint.
                          type: string
                          minLength: 1
                          maxLength: 4096
                      required:
                        - port
                    prometheus:
                      description: Queries to the Prometheus that the administrator has set.
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 256
                            description: The name of the metric that gets the result.
                          query:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: PromQL. It may contain `{{trial.name}}`, `{{trial.seconds}}`, `{{pod.name}}`, `{{experiment.name}}` and `{{experiment.namespace}}`.
                        required:
                          - name
                          - query
                workers:
                  description: How trials are placed on pods. A change applies to pods that are created afterwards.
                  default: {}
                  type: object
                  properties:
                    reuse:
                      description: What is kept between trials and at an exploit. The default is `Never`, or `Pod` when trials share a pod.
                      type: string
                      enum:
                        - Never
                        - Pod
                        - Process
                    trialsPerPod:
                      default: 1
                      description: The trials that share one pod and its resources.
                      type: integer
                      minimum: 1
                      maximum: 64
                    podsPerTrial:
                      description: "The pods that one trial of a command spans, each with the template's resources: by default 1. Immutable."
                      type: integer
                      minimum: 1
                      maximum: 64
                    autoscaler:
                      default: false
                      description: Create a pod that is larger than every node, also where the cluster shows no sign of an autoscaler.
                      type: boolean
                    sidecar:
                      description: The container that Tunelet adds to each pod.
                      type: object
                      properties:
                        resources:
                          description: Each amount replaces that of the chart's `sidecar.resources`, in helper pods too.
                          type: object
                          properties:
                            requests:
                              description: Amounts of `cpu`, `memory` and `ephemeral-storage`.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            limits:
                              description: Amounts of the same.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: self.trialsPerPod == 1 || !has(self.reuse) || self.reuse != 'Never'
                      message: cannot be Never when trialsPerPod is over 1; use Pod or Process
                      fieldPath: .reuse
                    - rule: "(has(self.podsPerTrial) ? self.podsPerTrial : 1) == 1 || self.trialsPerPod == 1"
                      message: must be 1 when podsPerTrial is over 1, since a trial then has its pods to itself
                      fieldPath: .trialsPerPod
                    - rule: "(has(self.podsPerTrial) ? self.podsPerTrial : 1) == 1 || !has(self.reuse) || self.reuse != 'Process'"
                      message: cannot be Process when podsPerTrial is over 1, since the ranks start anew for each trial; use Pod or Never
                      fieldPath: .reuse
                    - rule: "(has(self.podsPerTrial) ? self.podsPerTrial : 1) == (has(oldSelf.podsPerTrial) ? oldSelf.podsPerTrial : 1)"
                      message: cannot change once the experiment exists, since its checkpoints have a shard for each rank
                      fieldPath: .podsPerTrial
                template:
                  description: The pod template, required on a cluster. A local run takes only its literal `env` and its GPU count.
                  type: object
                  properties:
                    metadata:
                      description: Metadata for each pod.
                      type: object
                      properties:
                        labels:
                          description: Labels for each pod.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Annotations for each pod.
                          type: object
                          additionalProperties:
                            type: string
                    spec:
                      type: object
                      description: A pod spec. Its container `trainable`, or its only one, runs the trial and takes no `command` or `args`.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                    - spec
                suspend:
                  default: false
                  description: True checkpoints every trial and frees all pods; false resumes.
                  type: boolean
                retryFailed:
                  description: A counter. Raising it runs every failed trial again, from its checkpoint.
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                ttlSecondsAfterFinished:
                  description: Delete the Experiment and its Trials this long after it has finished. A local run deletes nothing.
                  type: integer
                  minimum: 0
                  maximum: 2147483647
              required:
                - trainable
              x-kubernetes-validations:
                - rule: has(self.template)
                  message: is required on a cluster
                  fieldPath: .template
                - rule: "!(has(self.scheduler) && (has(self.scheduler.pbt) || has(self.scheduler.pb2))) || has(self.budget.trials)"
                  message: is required, since it is the population
                  fieldPath: .budget.trials
                - rule: "!(has(self.scheduler) && (has(self.scheduler.asha) || has(self.scheduler.hyperband))) || has(self.budget.iterations) || has(self.trainable.style)"
                  message: is required, since it is the last rung
                  fieldPath: .budget.iterations
                - rule: "!(has(self.scheduler) && (has(self.scheduler.pbt) || has(self.scheduler.pb2))) || !has(self.budget.trials) || !has(oldSelf.budget.trials) || self.budget.trials >= oldSelf.budget.trials"
                  message: a population cannot shrink
                  fieldPath: .budget.trials
                - rule: "!(has(self.scheduler) && (has(self.scheduler.pbt) || has(self.scheduler.pb2))) || !has(self.confirm)"
                  message: cannot be used with a population, whose winner is a model and not a configuration
                  fieldPath: .confirm
                - rule: "(has(self.workers.podsPerTrial) ? self.workers.podsPerTrial : 1) == 1 || has(self.trainable.command)"
                  message: over 1 needs trainable.command, since a class or a function runs in one process; start it from a script
                  fieldPath: .workers.podsPerTrial
                - rule: has(self.trainable) == has(oldSelf.trainable) && (!has(self.trainable) || self.trainable == oldSelf.trainable)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .trainable
                - rule: has(self.code) == has(oldSelf.code) && (!has(self.code) || self.code == oldSelf.code)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .code
                - rule: has(self.objectives) == has(oldSelf.objectives) && (!has(self.objectives) || self.objectives == oldSelf.objectives)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .objectives
                - rule: has(self.progress) == has(oldSelf.progress) && (!has(self.progress) || self.progress == oldSelf.progress)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .progress
                - rule: has(self.config) == has(oldSelf.config) && (!has(self.config) || self.config == oldSelf.config)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .config
                - rule: has(self.configText) == has(oldSelf.configText) && (!has(self.configText) || self.configText == oldSelf.configText)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .configText
                - rule: "self.parameters.map(p, p.name) == oldSelf.parameters.map(p, p.name) && self.parameters.map(p, has(p.float) ? (p.float.scale == 'log' ? 1 : 2) : has(p.int) ? (p.int.scale == 'log' ? 3 : 4) : 0) == oldSelf.parameters.map(p, has(p.float) ? (p.float.scale == 'log' ? 1 : 2) : has(p.int) ? (p.int.scale == 'log' ? 3 : 4) : 0) && self.parameters.map(p, has(p.float) && has(p.float.step) ? double(p.float.step) : has(p.int) && has(p.int.step) ? double(p.int.step) : 0.0) == oldSelf.parameters.map(p, has(p.float) && has(p.float.step) ? double(p.float.step) : has(p.int) && has(p.int.step) ? double(p.int.step) : 0.0) && self.parameters.map(p, has(p.normal) ? [p.normal] : []) == oldSelf.parameters.map(p, has(p.normal) ? [p.normal] : []) && self.parameters.map(p, has(p.derived) ? [p.derived] : []) == oldSelf.parameters.map(p, has(p.derived) ? [p.derived] : []) && self.parameters.map(p, has(p.grid) && p.grid) == oldSelf.parameters.map(p, has(p.grid) && p.grid) && self.parameters.map(p, has(p.when) ? p.when.parameter : '') == oldSelf.parameters.map(p, has(p.when) ? p.when.parameter : '')"
                  message: only min, max, choice, default and when.in can change; the names, their order, and the kind, scale and step of each cannot
                  fieldPath: .parameters
                - rule: has(self.search) == has(oldSelf.search) && (!has(self.search) || (has(self.search.algorithm) == has(oldSelf.search.algorithm) && (!has(self.search.algorithm) || self.search.algorithm == oldSelf.search.algorithm) && has(self.search.seed) == has(oldSelf.search.seed) && (!has(self.search.seed) || self.search.seed == oldSelf.search.seed) && has(self.search.warmStart) == has(oldSelf.search.warmStart) && (!has(self.search.warmStart) || self.search.warmStart == oldSelf.search.warmStart)))
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .search
                - rule: has(self.scheduler) == has(oldSelf.scheduler) && (!has(self.scheduler) || self.scheduler == oldSelf.scheduler)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .scheduler
                - rule: has(self.stop) == has(oldSelf.stop) && (!has(self.stop) || self.stop == oldSelf.stop)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .stop
                - rule: has(self.checkpoints) == has(oldSelf.checkpoints) && (!has(self.checkpoints) || (has(self.checkpoints.every) == has(oldSelf.checkpoints.every) && (!has(self.checkpoints.every) || self.checkpoints.every == oldSelf.checkpoints.every) && has(self.checkpoints.keepBest) == has(oldSelf.checkpoints.keepBest) && (!has(self.checkpoints.keepBest) || self.checkpoints.keepBest == oldSelf.checkpoints.keepBest) && has(self.checkpoints.atEnd) == has(oldSelf.checkpoints.atEnd) && (!has(self.checkpoints.atEnd) || self.checkpoints.atEnd == oldSelf.checkpoints.atEnd) && has(self.checkpoints.from) == has(oldSelf.checkpoints.from) && (!has(self.checkpoints.from) || self.checkpoints.from == oldSelf.checkpoints.from)))
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .checkpoints
                - rule: has(self.storage) == has(oldSelf.storage) && (!has(self.storage) || (has(self.storage.claimName) == has(oldSelf.storage.claimName) && (!has(self.storage.claimName) || self.storage.claimName == oldSelf.storage.claimName) && has(self.storage.subPath) == has(oldSelf.storage.subPath) && (!has(self.storage.subPath) || self.storage.subPath == oldSelf.storage.subPath)))
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .storage
                - rule: has(self.prepare) == has(oldSelf.prepare) && (!has(self.prepare) || self.prepare == oldSelf.prepare)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .prepare
                - rule: has(self.metrics) == has(oldSelf.metrics) && (!has(self.metrics) || self.metrics == oldSelf.metrics)
                  message: cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can
                  fieldPath: .metrics
            status:
              description: Its progress and its results.
              type: object
              properties:
                format:
                  type: integer
                  description: The version of this status layout.
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status describes.
                phase:
                  type: string
                  enum:
                    - Pending
                    - Running
                    - Suspended
                    - Succeeded
                    - Failed
                  description: The phase of the experiment.
                reason:
                  description: Why it finished, or why it is stalled.
                  type: string
                message:
                  description: The details of that reason.
                  type: string
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum:
                          - Complete
                          - Failed
                          - Stalled
                          - Ready
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                  description: Complete, Failed and Stalled. After a failure also Ready, which is false.
                trials:
                  type: object
                  properties:
                    pending:
                      type: integer
                    running:
                      type: integer
                    paused:
                      type: integer
                    succeeded:
                      type: integer
                    stopped:
                      type: integer
                    failed:
                      type: integer
                  description: The number of trials in each phase. A deleted Trial counts as stopped.
                created:
                  type: integer
                  description: Every trial numbered below this has been created. It never decreases.
                planned:
                  description: The number of trials that the budget allows, when it is known.
                  type: integer
                search:
                  description: The algorithm and the seed in use. They never change.
                  type: object
                  properties:
                    algorithm:
                      type: string
                      enum:
                        - random
                        - grid
                        - sobol
                        - tpe
                        - gp
                        - cmaes
                    seed:
                      type: integer
                initialIterations:
                  description: "`budget.iterations` when the experiment started. The rungs of `hyperband` and `auto` follow from it."
                  type: integer
                best:
                  description: The best trial by the first objective, or the winner of `confirm`.
                  type: object
                  properties:
                    trial:
                      type: string
                      description: The name of the Trial.
                    value:
                      type: number
                      description: Its first objective.
                    mean:
                      description: "Under `confirm`: the mean of its repeats on new seeds."
                      type: number
                    standardError:
                      description: Of that mean, if there are several repeats.
                      type: number
                    parameters:
                      type: object
                      description: The parameters that it had when it scored that value.
                      x-kubernetes-preserve-unknown-fields: true
                    checkpoint:
                      description: The folder of its checkpoint.
                      type: string
                    checkpointValue:
                      description: What that checkpoint, and the model, scored. Absent if it was saved where the objective was not reported.
                      type: number
                    checkpointIteration:
                      description: The iteration of that checkpoint.
                      type: integer
                    logDir:
                      description: Its log folder.
                      type: string
                    model:
                      description: The folder of the exported model, once the experiment has succeeded.
                      type: string
                defaults:
                  description: What the parameters' defaults scored, once their trial has succeeded.
                  type: object
                  properties:
                    trial:
                      type: string
                      description: The name of the Trial.
                    value:
                      type: number
                      description: Its first objective, or under `confirm` the mean of its repeats.
                    gain:
                      type: number
                      description: How much better the best value, or mean, is.
                    gainError:
                      description: "Under `confirm`: the standard error of that gain."
                      type: number
                confirmed:
                  description: "Under `confirm`, once all repeats are done: what each configuration scored, the winner first."
                  type: array
                  items:
                    type: object
                    properties:
                      trial:
                        type: string
                      mean:
                        type: number
                      standardError:
                        type: number
                      seeds:
                        type: integer
                        description: The repeats that have a value.
                      failed:
                        description: Those that have none.
                        type: integer
                space:
                  description: What the search needs to continue after an edit.
                  type: object
                  properties:
                    hash:
                      type: string
                      description: Of `parameters` and `search.initial` at the start.
                    edited:
                      description: Whether they have changed since.
                      type: boolean
                    accepted:
                      type: integer
                      description: So many entries of `search.initial` have been checked.
                    started:
                      type: integer
                      description: So many of those have got their trials.
                used:
                  description: What all trials have used, deleted ones too.
                  type: object
                  properties:
                    iterations:
                      type: integer
                      description: What counts against `budget.totalIterations`.
                    slotSeconds:
                      type: number
                      description: The time that trials spent in slots.
                    gpuHours:
                      type: number
                      description: That time in hours, times the GPUs of a slot.
                front:
                  description: "With several objectives: up to 32 trials of the Pareto front."
                  type: array
                  items:
                    type: object
                    properties:
                      trial:
                        type: string
                      values:
                        type: array
                        items:
                          type: number
                warnings:
                  description: What looks wrong, but does not stop the experiment.
                  type: array
                  items:
                    type: object
                    properties:
                      reason:
                        type: string
                      message:
                        type: string
                directory:
                  description: The experiment's folder, as trials see it.
                  type: string
                folder:
                  description: "On a cluster: who owns the folder. It shows that a status was restored from a backup."
                  type: object
                  properties:
                    owner:
                      type: string
                      description: The UID of the Experiment that this status was written for.
                    term:
                      type: integer
                      description: How often the folder had been taken over when this experiment got it.
                    recorded:
                      description: The record in the folder has every Trial up to this resourceVersion.
                      type: string
                    takenBy:
                      description: The experiment that has taken the folder over since.
                      type: string
                sidecarImage:
                  description: The image with which `tunelet download` reads the volume.
                  type: string
                prepared:
                  description: Whether `prepare` has run.
                  type: boolean
                exploits:
                  description: The number of exploits, over all trials.
                  type: integer
                failuresForgiven:
                  description: Trials numbered below this no longer count as consecutive failures.
                  type: integer
                elapsedSeconds:
                  description: The time that counts against `budget.duration`.
                  type: number
                elapsedAt:
                  description: When `elapsedSeconds` was measured. Absent while that clock is stopped.
                  type: string
                startTime:
                  description: When the first trial started.
                  type: string
                completionTime:
                  description: When the experiment finished.
                  type: string
                summary:
                  description: "On a cluster, once it has finished: the values of its Prometheus series."
                  type: object
                  properties:
                    slotSeconds:
                      type: number
                      description: The time that trials spent in slots.
                    stepSeconds:
                      type: number
                      description: The part of that time spent inside steps.
                    gpuSeconds:
                      type: number
                      description: The slot time, times the GPUs of a slot.
                    leaderboard:
                      maxItems: 10
                      type: array
                      items:
                        type: object
                        properties:
                          trial:
                            type: string
                            description: The name of the Trial.
                          value:
                            type: number
                            description: Its first objective.
                          parameters:
                            type: string
                            maxLength: 512
                            description: Its parameters, as shortened text.
                      description: The ten best trials, best first.
                specHash:
                  description: "On a cluster, once it has finished: a hash of the spec without `ttlSecondsAfterFinished`."
                  type: string
                  maxLength: 16
