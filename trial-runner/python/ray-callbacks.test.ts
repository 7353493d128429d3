import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHost } from './fixtures/host-process.ts';

/** Every result of the function, and whether it came with a checkpoint. Those are saved under the result's number. */
async function resultsOf(source, environment) {
  const host = await startHost(source, { environment, isolated: true, env: { OMP_NUM_THREADS: '1' } });
  await host.start();
  const results = [];
  for (let reply = await host.step(); reply.type !== 'finished'; reply = await host.step()) {
    expect(reply, JSON.stringify(reply)).toMatchObject({ type: 'result' });
    if (reply.wantsSave) await host.save(String(results.length));
    const files = reply.wantsSave ? readdirSync(join(host.home, String(results.length))) : undefined;
    const { training_iteration, time_this_iter_s, time_total_s, done, ...metrics } = reply.metrics;
    results.push({ ...metrics, ...(files && { files }) });
  }
  return results;
}

const number = expect.any(Number);

test("XGBoost's and LightGBM's callbacks report each round, and their models load again", async () => {
  const results = await resultsOf(
    `
import pickle, lightgbm, numpy, xgboost
from ray import tune
from ray.train.xgboost import RayTrainReportCallback
from ray.tune.integration import lightgbm as for_lightgbm, xgboost as for_xgboost
X = numpy.random.default_rng(0).normal(size=(200, 3))
y = X @ [1, 2, 3]
PICKLED = pickle.dumps(for_xgboost.TuneReportCheckpointCallback({"loss": "eval-rmse"}, frequency=2))
def report_saved(callback, data):
    model = callback.get_model(tune.get_checkpoint())
    tune.report({"loss": numpy.sqrt(numpy.mean((model.predict(data) - y) ** 2))})
def T(config):
    data = xgboost.DMatrix(X, y)
    xgboost.train({}, data, 3, evals=[(data, "eval")], callbacks=[pickle.loads(PICKLED)])
    report_saved(RayTrainReportCallback, data)
    xgboost.cv({}, data, 1, callbacks=[for_xgboost.TuneReportCallback("test-rmse", lambda all: {"cv": all["test-rmse"][0]})])
    data, options = lightgbm.Dataset(X, y), {"metric": "rmse", "verbose": -1}
    lightgbm.train(options, data, 2, [data], ["eval"], callbacks=[for_lightgbm.TuneReportCheckpointCallback()])
    report_saved(for_lightgbm.TuneReportCheckpointCallback, X)
    lightgbm.cv(options, lightgbm.Dataset(X, y), 1, stratified=False, callbacks=[for_lightgbm.TuneReportCallback()])`,
    'ray',
  );
  expect(results).toEqual([
    { loss: number },
    { loss: number, files: ['model.ubj'] },
    { loss: number },
    { loss: results[2].loss, files: ['model.ubj'] },
    { loss: expect.closeTo(results[2].loss, 5) },
    { cv: number },
    { 'eval-rmse': number },
    { 'eval-rmse': number, files: ['model.txt'] },
    { loss: expect.closeTo(results[7]['eval-rmse'], 5) },
    { 'valid-rmse-mean': number, 'valid-rmse-stdv': number },
  ]);
});

test("Keras's callbacks report each epoch", async () => {
  const results = await resultsOf(
    `
import keras, numpy
from ray import tune
from ray.air.integrations.keras import ReportCheckpointCallback
from ray.tune.integration.keras import TuneReportCheckpointCallback
def T(config):
    X = numpy.ones((8, 2))
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)])
    model.compile("sgd", "mse", run_eagerly=True)
    model.fit(X, X, epochs=2, callbacks=[TuneReportCheckpointCallback(checkpoint_on=[], metrics={"error": "loss"})])
    model.fit(X, X, validation_data=(X, X), callbacks=[ReportCheckpointCallback()])
    tune.report({"loss": keras.saving.load_model(tune.get_checkpoint().path + "/model.keras").evaluate(X, X)})`,
    'keras',
  );
  expect(results).toEqual([
    { error: number },
    { error: number },
    { loss: number, val_loss: number, files: ['model.keras'] },
    { loss: expect.closeTo(results[2].val_loss, 5) },
  ]);
});

test("Lightning's callbacks report under its older name too, and the Trainer's reports each save", async () => {
  const results = await resultsOf(
    `
import cloudpickle, pytorch_lightning as pl, torch, transformers
from ray.train import huggingface, lightning
from ray.tune.integration.pytorch_lightning import TuneReportCallback, TuneReportCheckpointCallback
class Model(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.x = torch.nn.Parameter(torch.ones(1))
    def forward(self, item): return {"loss": self.x.sum()}
    def training_step(self, batch, index): return self.x.sum()
    def validation_step(self, batch, index): self.log("val_loss", self.x.sum(), batch_size=1)
    def configure_optimizers(self): return torch.optim.SGD(self.parameters(), lr=0.25)
def T(config):
    copied = cloudpickle.loads(cloudpickle.dumps(TuneReportCheckpointCallback({"loss": "val_loss", "other": "absent"})))
    for callback in copied, TuneReportCallback(on="train_end"), lightning.RayTrainReportCallback():
        pl.Trainer(max_epochs=2, callbacks=callback, logger=False, enable_checkpointing=False).fit(Model(), [0], [0])
    args = transformers.TrainingArguments("out", max_steps=1, logging_steps=1, report_to="none")
    callbacks = [huggingface.transformers.RayTrainReportCallback()]
    transformers.Trainer(Model(), args, train_dataset=[{"item": 0}], callbacks=callbacks).train()`,
    'science',
  );
  expect(results).toEqual([
    { loss: 0.75, files: ['checkpoint'] },
    { loss: 0.5, files: ['checkpoint'] },
    { val_loss: 0.5 },
    { val_loss: 0.75, epoch: 0, step: 1, files: ['checkpoint.ckpt'] },
    { val_loss: 0.5, epoch: 1, step: 2, files: ['checkpoint.ckpt'] },
    expect.objectContaining({ loss: 1, step: 1, files: ['checkpoint'] }),
  ]);
});
