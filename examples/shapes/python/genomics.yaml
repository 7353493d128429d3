apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: genomics}
spec:
  # Loading the optimizer restores the donor's learning rate, so the new one is set after the load.
  trainable: {python: "genomics.py:MotifFinder", reconfigure: AfterLoad}
  prepare: {command: [python3, encode_sequences.py, "{{shared.dir}}"]}
  objectives: [{metric: validation/loss, mode: min}]
  config: {model: motifs, loss: BCEWithLogitsLoss, optimizer: Adam, debug: true}
  parameters:
    - {name: lr, float: {min: 0.001, max: 0.1, scale: log}}
  scheduler: {pbt: {interval: 3}}
  budget: {trials: 4, iterations: 12}
