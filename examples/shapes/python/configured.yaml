apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: configured}
spec:
  trainable: {python: "configured.py:Configured"}
  objectives: [{metric: loss, mode: min}]
  # Text, because kubectl would drop the null.
  configText: |
    seed: 7
    iterations: 12
    wandb_project: null
    code:
      data: |
        def make_data():
            inputs = np.random.randn(200, 4)
            return inputs, inputs @ [1, -2, 0.5, 3]
      loss: |
        def loss(errors):
            return (errors**2).mean()
  parameters:
    - {name: rate, float: {min: 0.01, max: 0.5, scale: log}}
  scheduler: {pbt: {interval: 3}}
  stop: [{metric: finished, atLeast: 1}]
  budget: {trials: 4, iterations: 100}
  workers: {reuse: Process}
