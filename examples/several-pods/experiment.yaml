apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: several-pods}
spec:
  trainable:
    # Tunelet tells torchrun how many nodes there are, which one this is, and where the first is.
    command: [torchrun, --nproc-per-node=1, train.py, "--lr={{lr}}"]
  objectives: [{metric: val_loss, mode: min}]
  parameters:
    - {name: lr, float: {min: 0.0001, max: 0.05, scale: log}}
  scheduler:
    pbt: {interval: 4, synchronous: true}
  budget: {trials: 2, iterations: 12}
  workers: {podsPerTrial: 2, reuse: Pod}
  storage: {claimName: checkpoints}
  template:
    spec:
      containers:
        - name: trainable
          image: registry.example/train:1
          resources: {limits: {nvidia.com/gpu: 1}}
