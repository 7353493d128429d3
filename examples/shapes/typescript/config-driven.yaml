apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: { name: config-driven }
spec:
  trainable: { node: ./config-driven.ts }
  objectives: [{ metric: val/accuracy, mode: max }]
  config:
    seed: 7
    device: cpu
    dataset: { name: spirals }
    model: { units: [32, 32] }
    metrics: [accuracy]
    lastIteration: 6
    code:
      schedule: |
        const cycle = epochs % 2;
        return 1 - 0.4 * cycle;
  parameters:
    - { name: optimizer/lr, float: { min: 0.001, max: 0.05, scale: log } }
  scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true } }
  budget: { trials: 2, iterations: 50 }
  stop: [{ metric: finished, atLeast: 1 }]
  workers: { reuse: Process }
