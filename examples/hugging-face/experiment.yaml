apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: tiny-bert}
spec:
  trainable:
    framework: transformers
    command:
      - python3
      - train.py
      - --output_dir={{trial.dir}}
      - --seed={{trial.seed}}
      - --learning_rate={{lr}}
      - --num_train_epochs=6
      - --eval_strategy=epoch
      - --logging_steps=10
      - --save_strategy=no
      - --report_to=none
  objectives: [{metric: eval_loss, mode: min}]
  parameters:
    - {name: lr, float: {min: 0.0001, max: 0.01, scale: log}}
  scheduler: {asha: {minIterations: 2, reductionFactor: 2}}
  budget: {trials: 6, parallel: 2, iterations: 6}
