import { expect, it } from 'vitest';
import { drafted, LR, withOptions } from '../fixtures/drafted.ts';

const inEpochs = (...lines) => withOptions([LR], `for epoch in range(3):\n    ${lines.join('\n    ')}`);

it('takes the validation loss, and not a word that happens to come before a colon', async () => {
  const { spec, stderr } = await drafted(
    inEpochs('print("Running on device:", device)', 'print(f"epoch {epoch} | valid loss {x:.4f}")'),
  );
  expect(spec).toMatchObject({
    objectives: [{ metric: 'valid loss', mode: 'min' }],
    progress: { metric: 'epoch', zeroBased: true },
    budget: { iterations: 3 },
  });
  expect(stderr).not.toContain('warning');
});

it.each([
  ['print("Epoch {} val acc: {:.2f}".format(epoch + 1, x))', 'max val acc'],
  ['print("train_loss=%f dev_f1=%f" % (a, b))', 'max dev_f1'],
  ['log.info("test loss %.3f, val perplexity %.3f", a, b)', 'min val perplexity'],
  ['print("loss=" + str(a), "val_dice_loss=" + str(b))', 'min val_dice_loss'],
  ['print(f"best val acc {a} val top5 {b} val top1 {c}")', 'max val top1'],
  ['print(f"loss: {a}"); print(f"Accuracy on the 500 test images: {b} %")', 'max Accuracy on the 500 test images'],
  ['print(f"val_top1_error={a}")', 'min val_top1_error'],
  ['print(f"loss_scale={a} value_loss={b} episodic_return={c}")', 'max episodic_return'],
  [
    'w.add_scalar("charts/return", r)\nfor i, r in enumerate(returns): w.add_scalar("eval/return", r, i)',
    'max charts/return',
  ],
  ['print(f"loss={train_loss} acc={val_acc}")', 'max acc'],
  ['print(f"Train Loss: {a}"); print(f"Val: Loss: {b}"); print(f"Test: Loss: {c}")', 'min Val: Loss'],
])('reads %s as %s', async (line, expected) => {
  const { spec, refusal } = await drafted(inEpochs(line));
  expect([spec.objectives.map(({ mode, metric }) => `${mode} ${metric}`), refusal]).toEqual([[expected], undefined]);
});

it.each([
  ['no score', inEpochs('print(f"device: {x} seconds: {t}")'), 'seconds'],
  ['a sign that turns it around', inEpochs('print(f"val_neg_loss={x}")'), 'val_neg_loss'],
  ['a phase that only a run shows', inEpochs('print(f"{phase} Loss: {x}")'), 'Loss'],
  ['a plain loss beside held-out data', `testloader = 1\n${inEpochs('print(f"loss={x}")')}`, 'loss'],
  ['the losses of an agent', inEpochs('writer.add_scalar("losses/value_loss", x)'), 'losses/value_loss'],
  ['a setting in a message', inEpochs('print("Using precision: 32")'), 'precision'],
  ['single batches', inEpochs('for batch in loader: print(f"val_loss={x}")'), 'val_loss'],
  ['a validation that prints elsewhere', `def validate(): pass\n${inEpochs('print(f"train_loss={x}")')}`, 'train_loss'],
])('leaves the objective blank for %s, and lists what it found', async (_, source, candidate) => {
  const { spec, text, refusal } = await drafted(source);
  expect(spec.objectives).toEqual([{ metric: null, mode: null }]);
  expect(text).toMatch(new RegExp(`# Candidates: .*${candidate}`));
  expect(refusal).toContain('spec.objectives[0].metric: is required');
});

it('says when the only score is from training', async () => {
  expect((await drafted(inEpochs('print(f"train_loss={x}")'))).stderr).toContain(
    'train_loss is measured on the training data',
  );
});

it('sets no budget that a last evaluation would exceed', async () => {
  const { spec } = await drafted(`${inEpochs('print(f"val_loss={x}")')}print(f"val_loss={x}")`);
  expect(spec.budget.iterations).toBeUndefined();
  const before = await drafted(`def test(): print(f"val_loss={x}")\ntest()\n${inEpochs('test()')}`);
  expect(before.spec.budget.iterations).toBeUndefined();
});

it.each([
  ['while True', 10],
  ['for _ in itertools.count()', 10],
  ['for _ in range(50)', undefined],
])('gives a function that reports in `%s` the limit %s', async (loop, iterations) => {
  const { spec } = await drafted(`def train(config):\n    ${loop}:\n        tune.report({"accuracy": config["lr"]})`);
  expect([spec.objectives[0].mode, spec.budget.iterations]).toEqual(['max', iterations]);
});

it("offers no time, heading or record as the objective, and marks one batch's value", async () => {
  const { text } = await drafted(
    inEpochs(
      'print(f"Train: {epoch}")',
      'for batch in loader: print(f"Test: [{i}/2]  Time: {t} ({u})  Acc@1: {a} ({b})")',
      'print(f"Best acc: {c}")',
    ),
  );
  expect(text).toContain('# Candidates: Acc@1 (may be only one batch or one term)\n');
});
