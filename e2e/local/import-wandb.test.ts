// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how W&B writes its macros
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { loopbackOnly, pythonEnvironment } from '../../scripts/python-tools.ts';
import { logDir } from '../../trial-runner/protocol/layout.ts';
import { runLocal, temporaryFolder, tunelet } from './harness.ts';

const SWEEP = `program: train.py
method: grid
metric: {name: val.loss, goal: minimize}
parameters:
  lr: {values: [1e-5, 2]}
  data/augment: {value: true}
  net: {parameters: {widths: {value: [4, "a"]}, bias: {value: null}}}
early_terminate: {type: hyperband, min_iter: 2}
command: ["\${env}", "\${interpreter}", "\${program}", "\${args}", "\${args_no_boolean_flags}", "\${args_json}"]
`;

/** It also writes down the arguments that W&B's own agent would have given it. */
const SCRIPT = `import json, os, sys, wandb
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args
run = wandb.init(config={"lr": 99, "epochs": 3})
for epoch in range(run.config.epochs):
    print("val.loss=-1")
    wandb.log({"val": {"loss": wandb.config.lr + epoch}, "note": "text"})
    wandb.log({"acc": epoch})
run.summary["final"] = 7
given = json.loads(sys.argv[-1])
agent = create_sweep_command_args({"args": {name: {"value": value} for name, value in given.items()}})
with open(os.environ["TUNELET_LOG_DIR"] + "/seen.json", "w") as file:
    json.dump({"config": dict(run.config), "ours": sys.argv[1:-1], "theirs": agent["args"] + agent["args_no_boolean_flags"]}, file)
`;

test('an imported sweep gives its script wandb.config and its arguments, and reads wandb.log', async () => {
  const home = temporaryFolder({ 'sweep.yaml': SWEEP, 'train.py': SCRIPT });
  const imported = await tunelet(['import', 'wandb', 'sweep.yaml'], { cwd: home });
  expect(imported.code, imported.stderr).toBe(0);
  const experiment = parse(imported.stdout);
  experiment.spec.trainable.command.splice(0, 1, ...loopbackOnly([pythonEnvironment('wandb')]));
  writeFileSync(join(home, 'experiment.yaml'), stringify(experiment));

  const env = { WANDB_MODE: 'offline', WANDB_ERROR_REPORTING: 'false', HOME: temporaryFolder() };
  const { dir, trials, stderr } = await runLocal({ home, file: 'experiment.yaml', env });
  expect(
    trials.map(({ status }) => [status.phase, status.iteration]),
    stderr,
  ).toEqual([
    ['Succeeded', 3],
    ['Stopped', 2],
  ]);
  expect(trials[0].status.metrics).toEqual({ 'val.loss': 2.00001, acc: 2, final: 7 });
  const { config, ours, theirs } = JSON.parse(readFileSync(join(logDir(dir, 0), 'seen.json'), 'utf8'));
  expect(config).toEqual({ lr: 1e-5, epochs: 3, 'data/augment': true, net: { widths: [4, 'a'], bias: null } });
  expect(ours).toEqual(theirs.map((argument) => argument.replace('1e-05', '0.00001')));
});
