# Four models learn Fashion-MNIST in two slots. Every second iteration the worst takes the best one's weights and a
# changed learning rate. Run it with `kubectl apply -f`, or on this machine with `tunelet run`.
apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata:
  name: fashion-mnist
spec:
  trainable: { node: ./train.ts }
  objectives: [{ metric: val/accuracy, mode: max }]
  config:
    model: { name: mlp, units: [128] }
    batchesPerEpoch: 100
    schedule: { name: linear, epochs: 8 }
  parameters:
    - { name: optimizer/lr, float: { min: 0.0005, max: 0.02, scale: log } }
  scheduler:
    pbt: { interval: 2, synchronous: true }
  budget: { trials: 4, parallel: 2, iterations: 8 }
  # A local run ignores the claim, the image and the security settings.
  storage: { claimName: checkpoints }
  template:
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: trainable
          # Built from the Dockerfile beside this file. Replace this with its name in your registry.
          image: registry.example/tunelet-fashion-mnist-cuda:0.1.0
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { nvidia.com/gpu: 1 }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
