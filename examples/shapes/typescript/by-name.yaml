apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: { name: by-name }
spec:
  prepare: { command: [node, by-name.prepare.ts, "{{shared.dir}}"] }
  trainable: { node: ./by-name.ts }
  objectives: [{ metric: val/rocAuc, mode: max }]
  config:
    model: { name: cnn, filters: [8], kernelSize: 6, units: [16] }
    loss: { name: sigmoidCrossEntropy }
    debug: true
  parameters:
    - { name: optimizer/name, choice: [adam, rmsprop] }
    - { name: optimizer/lr, float: { min: 0.005, max: 0.03, scale: log } }
  scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true } }
  budget: { trials: 2, iterations: 6 }
