apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: gan}
spec:
  trainable: {python: "gan.py:ClipGan"}
  objectives: [{metric: error, mode: min}]
  parameters:
    - {name: noise, choice: [[4, 2], [3]]}
    - {name: clip, choice: [0.5, null]}
  search: {algorithm: grid}
  # It saves nothing, so PBT would refuse it. Stop rules need no checkpoint.
  stop:
    - {metric: error, atMost: 0.01}
    - {metric: training_iteration, atLeast: 10}
  budget: {parallel: 2}
