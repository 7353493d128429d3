# At first each trial can improve only one of a and b. By copying each other they reach the optimum, 1.2.
apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata:
  name: toy
spec:
  trainable: { node: ./toy.mjs }
  objectives: [{ metric: q, mode: max }]
  parameters:
    - { name: h0, float: { min: 0, max: 1 } }
    - { name: h1, float: { min: 0, max: 1 } }
  search:
    seed: 1
    initial: [{ h0: 1, h1: 0 }, { h0: 0, h1: 1 }]
  scheduler:
    pbt: { interval: 4, quantile: 0.5, resample: 0.5, synchronous: true }
  budget: { trials: 2, parallel: 2, iterations: 100 }
  workers: { reuse: Process }
  # The rest is for a cluster, where `tunelet submit FILE --code examples/toy` uploads toy.mjs.
  storage: { claimName: checkpoints }
  template:
    spec:
      securityContext:
        runAsNonRoot: true
        # On OpenShift remove this line, since it picks the user itself.
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: trainable
          image: node:24-bookworm-slim
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
