import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { run } from '../../scripts/process.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { resultsOf, runLocal, temporaryFolder } from './harness.ts';

const env = { PYTHONPATH: join(ROOT, 'dist/hosts/python'), OMP_NUM_THREADS: '1' };

test('after an exploit, the optimizer is as in a run with the new parameters from the start', async () => {
  const argv = [pythonEnvironment('science'), join(import.meta.dirname, 'fixtures/python/handover.py')];
  const [children, fromTheStart, refusals] = JSON.parse(await run(argv, { cwd: temporaryFolder(), env }));
  expect(children).toEqual(fromTheStart);
  expect(children.exponential).toEqual([0.3 / 2 ** 8, 0.2, [0.9, 0.999], 4, 8, 8]);
  expect(refusals).toEqual([
    expect.stringMatching(/a new width: the model has another shape/),
    expect.stringMatching(/a new optimizer: the optimizer is SGD/),
  ]);
});

const IMPORTING = `import lightning as L, torch
from tunelet.lightning import TuneletCallback

class Module(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
    def training_step(self, batch, index): return -self.weight
    def validation_step(self, batch, index): self.log("score", self.weight)
    def test_step(self, batch, index): self.log_dict({"score": -1.0, "tested": 1.0})
    def configure_optimizers(self): return torch.optim.SGD(self.parameters(), lr=1)

data, module = torch.utils.data.DataLoader(range(2)), Module()
trainer = L.Trainer(max_epochs=5, check_val_every_n_epoch=2, callbacks=[TuneletCallback()], logger=False)
trainer.fit(module, data, data)
trainer.test(module, data)
assert trainer.checkpoint_callback.best_model_path
`;

test('an imported callback reports no stale value, and a later test only adds its new names', async () => {
  const { dir, trials, stderr } = await runLocal({
    files: { 'train.py': IMPORTING },
    env,
    spec: {
      trainable: { command: [pythonEnvironment('science'), 'train.py'] },
      objectives: [{ metric: 'score', mode: 'max' }],
      progress: { metric: 'epoch' },
      budget: { retries: 0 },
    },
  });
  expect(
    resultsOf(dir, 0).map(({ metrics }) => metrics),
    stderr,
  ).toEqual([{ score: 4, epoch: 2, step: 4 }, { score: 8, epoch: 4, step: 8 }, { tested: 1 }]);
  expect(trials[0].status).toMatchObject({
    phase: 'Succeeded',
    value: 8,
    checkpoint: expect.stringMatching(/checkpoint-4$/),
  });
});

const ON_TWO_DEVICES = `import lightning as L, torch

class Module(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
    def training_step(self, batch, index): return -self.weight
    def validation_step(self, batch, index):
        self.log("score", batch.float().mean())
        self.log("synced", batch.float().sum(), sync_dist=True, reduce_fx="sum")
        if self.global_rank == 0: self.log("first", 7.0, rank_zero_only=True)
    def configure_optimizers(self): return torch.optim.SGD(self.parameters(), lr=1)

data = torch.utils.data.DataLoader([0, 10, 2, 20])
L.Trainer(max_epochs=1, accelerator="cpu", devices=2, strategy="ddp", logger=False).fit(Module(), data, data)
`;

test("under Lightning's DDP in one pod, a value that is not synced is that of all the data", async () => {
  const { dir, stderr } = await runLocal({
    files: { 'train.py': ON_TWO_DEVICES },
    env,
    isolated: true,
    spec: {
      trainable: { command: [pythonEnvironment('science'), 'train.py'], framework: 'lightning' },
      objectives: [{ metric: 'score', mode: 'max' }],
      budget: { retries: 0 },
    },
  });
  expect(resultsOf(dir, 0), stderr).toMatchObject([{ metrics: { score: 8, synced: 32, first: 7 } }]);
});

test('what a script refuses is not tried again', async () => {
  const { trials } = await runLocal({
    files: { 'train.py': 'from tunelet import _protocol\n_protocol.refuse("not this")' },
    spec: { trainable: { command: [pythonEnvironment('oldest'), 'train.py'], framework: 'lightning' } },
  });
  expect(trials[0]).toMatchObject({
    spec: { attempt: 0 },
    status: { reason: 'CannotReconfigure', message: 'not this' },
  });
});
