# On this machine: tunelet run examples/pytorch/experiment.yaml
# On a cluster: build the Dockerfile, and put your image and claim below.
apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: spirals}
spec:
  trainable: {python: "train.py:Spirals"}
  objectives: [{metric: accuracy, mode: max}]
  config: {samples: 4096, width: 64, batch: 64}
  parameters:
    - {name: optimizer/lr, float: {min: 0.001, max: 0.3, scale: log}}
    - {name: optimizer/momentum, float: {min: 0.5, max: 0.95}}
  scheduler: {pbt: {interval: 3}}
  budget: {trials: 4, iterations: 15}
  workers: {reuse: Process, trialsPerPod: 4}
  storage: {claimName: checkpoints}
  template:
    spec:
      containers:
        - name: trainable
          image: registry.example/spirals:1
          resources: {limits: {nvidia.com/gpu: 1}}
