apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: { name: hooks }
spec:
  trainable: { node: ./hooks.ts }
  objectives: [{ metric: val/loss, mode: min }]
  parameters:
    - { name: optimizer/lr, float: { min: 0.001, max: 0.1, scale: log } }
    - { name: optimizer/momentum, float: { min: 0.5, max: 0.95 } }
  scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true } }
  budget: { trials: 2, iterations: 6 }
  checkpoints: { every: 1 }
