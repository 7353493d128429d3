apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: wrapper}
spec:
  trainable: {python: "wrapper.py:Decoder"}
  objectives: [{metric: r2, mode: max}]
  config: {TRAIN.MAX_EPOCHS: 60}
  parameters:
    # A dot is a plain character, so this is one flat key.
    - {name: TRAIN.LR.INIT, float: {min: 0.001, max: 0.1, scale: log}}
  scheduler: {pbt: {interval: 2}}
  budget: {trials: 4, iterations: 20}
  # Two trials share each worker, and so its GPU.
  workers: {reuse: Process, trialsPerPod: 2}
