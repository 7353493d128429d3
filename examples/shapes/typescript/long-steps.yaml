apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: { name: long-steps }
spec:
  trainable: { node: ./long-steps.ts, reconfigure: AfterLoad }
  objectives: [{ metric: val/loss, mode: min }]
  config: { maxEpochs: 15 }
  parameters:
    - { name: optimizer.lr, float: { min: 0.001, max: 0.05, scale: log } }
    - { name: model.dropout, float: { min: 0.01, max: 0.3 } }
  scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true } }
  budget: { trials: 2, iterations: 50 }
  # Two trials share a pod, and so its GPU. An exploit keeps the process and its data.
  workers: { trialsPerPod: 2, reuse: Process }
