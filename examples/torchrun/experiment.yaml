apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: two-ranks}
spec:
  trainable:
    # --standalone picks a free port, so trials on one machine do not conflict.
    command: [torchrun, --standalone, --local-addr=127.0.0.1, --nproc-per-node=2, train.py, "--lr={{lr}}"]
  objectives: [{metric: loss, mode: min}]
  parameters:
    - {name: lr, float: {min: 0.001, max: 0.3, scale: log}}
  budget: {trials: 4, iterations: 20}
