# With `scheduler: {pbt: ...}` this experiment fails, since its trainable saves nothing.
apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: { name: no-checkpoint }
spec:
  trainable: { node: ./no-checkpoint.ts }
  objectives: [{ metric: val/loss, mode: min }]
  parameters:
    - { name: units, choice: [[16], [24, 24]] }
    - { name: dropout, choice: [null, 0.1] }
  budget: { parallel: 2 }
  stop:
    - { metric: val/loss, atMost: 0.005 }
    - { metric: epoch, atLeast: 20 }
