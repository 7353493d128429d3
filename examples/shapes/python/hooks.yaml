apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: hooks}
spec:
  trainable: {python: "hooks:Tuned"}
  objectives: [{metric: loss, mode: min}]
  config: {optimizer: {name: Adam}, decay: 0.99, loss_threshold: 0.001}
  parameters:
    - {name: optimizer/lr, float: {min: 0.001, max: 0.05, scale: log}}
  scheduler: {pbt: {interval: 20}}
  budget: {trials: 4, iterations: 100}
  checkpoints: {every: 10}
