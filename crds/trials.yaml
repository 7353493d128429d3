# Generated from operator/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trials.tunelet.dev
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: tunelet.dev
  scope: Namespaced
  names:
    kind: Trial
    listKind: TrialList
    plural: trials
    singular: trial
    shortNames:
      - tri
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
        - name: Iteration
          type: integer
          jsonPath: .status.iteration
        - name: Value
          type: number
          jsonPath: .status.value
        - name: Exploits
          type: integer
          jsonPath: .status.exploitCount
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Pod
          type: string
          jsonPath: .status.worker
          priority: 1
        - name: Parameters
          type: string
          jsonPath: .spec.parameters
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: One set of parameters and its results. The operator creates it, and deleting it stops the trial.
          required:
            - spec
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
              description: What the trial runs now.
              type: object
              properties:
                experiment:
                  type: string
                  description: The name of the Experiment.
                number:
                  type: integer
                  description: The number of the trial, from 0.
                parameters:
                  type: object
                  description: The current parameters, by name.
                  x-kubernetes-preserve-unknown-fields: true
                initialParameters:
                  description: The first parameters, once the current ones differ.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                attempt:
                  type: integer
                  description: "Counts every start from 0: exploits, retries and resumptions."
                initial:
                  description: The index of the entry of `search.initial` that it runs.
                  type: integer
                confirms:
                  description: "Under `confirm`: the number of the trial that it repeats with a new seed."
                  type: integer
                restore:
                  description: The checkpoint that the latest exploit started from.
                  type: object
                  properties:
                    trial:
                      type: string
                      description: The donor.
                    checkpoint:
                      type: string
                      description: The folder of the donor's checkpoint.
                    iteration:
                      type: integer
                      description: The iteration of that checkpoint.
                    part:
                      description: Which result of that iteration it was saved at, counted from 0.
                      type: integer
                    decisionPoint:
                      description: The decision point at which the donor was ranked, if it was earlier.
                      type: integer
                    donorNumber:
                      type: integer
                      description: The donor's number.
                    donorAttempt:
                      type: integer
                      description: The donor's attempt that wrote the checkpoint.
                    atIteration:
                      type: integer
                      description: The iteration at which this trial was replaced.
                    sinceAttempt:
                      type: integer
                      description: This trial's first attempt from that checkpoint.
                  required:
                    - trial
                    - checkpoint
                    - iteration
                    - donorNumber
                    - donorAttempt
                    - atIteration
                    - sinceAttempt
              required:
                - experiment
                - number
                - parameters
                - attempt
              x-kubernetes-validations:
                - rule: self.experiment == oldSelf.experiment && self.number == oldSelf.number
                  message: experiment and number cannot change
            status:
              description: Its progress and its results.
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Pending
                    - Running
                    - Paused
                    - Succeeded
                    - Stopped
                    - Failed
                  description: The phase of the trial.
                reason:
                  description: Why it is in that phase.
                  type: string
                message:
                  description: "The details: the traceback of a crash, or the rank and the cut-off of a stopped trial."
                  type: string
                attempt:
                  type: integer
                  description: The attempt that this status describes.
                iteration:
                  type: integer
                  description: How many iterations the model has been trained for, including a donor's.
                value:
                  description: The first objective. Absent unless it is finite.
                  type: number
                values:
                  description: "With several objectives: all of them, when all are finite."
                  type: array
                  items:
                    type: number
                metrics:
                  description: The latest finite value of each metric.
                  type: object
                  additionalProperties:
                    type: number
                parameters:
                  description: "Under `style: optuna`: the values that the objective asked for. The spec has what the search offered."
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                space:
                  description: "Under `style: optuna`: the distributions of those, written as in an Experiment's `parameters`."
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                attributes:
                  description: "Under `style: optuna`: its user attributes."
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                checkpoint:
                  description: The folder of the checkpoint that goes with `value`.
                  type: string
                logDir:
                  description: The log folder, which outlives pods.
                  type: string
                curve:
                  description: Up to 64 pairs of iteration and first objective.
                  type: array
                  items:
                    type: array
                    items:
                      type: number
                exploitCount:
                  description: How often this trial was replaced.
                  type: integer
                exploits:
                  description: The latest 32 exploits.
                  type: array
                  items:
                    type: object
                    properties:
                      iteration:
                        type: integer
                      attempt:
                        type: integer
                        description: This trial's first attempt after the exploit.
                      donor:
                        type: string
                      donorAttempt:
                        type: integer
                      donorIteration:
                        type: integer
                      parameters:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                peak:
                  description: "Under `scope: best`: the best first objective so far, with its parameters if they have changed since."
                  type: object
                  properties:
                    value:
                      type: number
                    attempt:
                      type: integer
                    iteration:
                      type: integer
                    part:
                      type: integer
                    parameters:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                marks:
                  description: The first objective at the scheduler's latest decision points.
                  type: array
                  items:
                    type: object
                    properties:
                      attempt:
                        type: integer
                      iteration:
                        type: integer
                      value:
                        type: number
                      scoredAt:
                        type: number
                      at:
                        type: object
                        properties:
                          iteration:
                            type: integer
                          part:
                            type: integer
                judged:
                  description: The latest decision point that the scheduler has let this trial pass.
                  type: integer
                checkpoints:
                  description: The checkpoints that are kept, oldest first, each with what it scored.
                  type: array
                  items:
                    type: object
                    properties:
                      attempt:
                        type: integer
                      iteration:
                        type: integer
                      part:
                        type: integer
                      value:
                        type: number
                interrupted:
                  description: Its command has not run to its own end.
                  type: boolean
                trainedOn:
                  description: How far its command trained after it last reported the first objective.
                  type: string
                reachedGoal:
                  description: "Under `onGoal: Finish`: it has reached the goal, and trains on."
                  type: boolean
                exportable:
                  description: Whether the trainable can export a model.
                  type: boolean
                failures:
                  description: All its crashes, since it first started or was last `Retried`.
                  type: integer
                crashes:
                  description: What counts against `budget.retries`.
                  type: object
                  properties:
                    inARow:
                      type: integer
                      description: The crashes with no new checkpoint between them.
                    iteration:
                      type: integer
                      description: A checkpoint counts as new if it is past this iteration.
                    refills:
                      description: How often a new checkpoint has given the retries back.
                      type: integer
                failedWith:
                  description: At its latest crash or failure. A failed trial runs again when one of these changes.
                  type: object
                  properties:
                    template:
                      type: string
                      description: A hash of the `template` and `workers` that it ran with.
                    requests:
                      type: integer
                      description: How often a retry had been requested, as by `retryFailed`.
                seconds:
                  description: The time in a slot, over all attempts.
                  type: number
                stepSeconds:
                  description: The part of that time spent inside steps.
                  type: number
                spent:
                  description: "`seconds` and `stepSeconds` before the current attempt."
                  type: array
                  items:
                    type: number
                worker:
                  description: The pod that runs, or last ran, the trial.
                  type: string
                imageID:
                  description: The image that it ran.
                  type: string
                startTime:
                  description: When it first started.
                  type: string
                completionTime:
                  description: When it finished.
                  type: string
