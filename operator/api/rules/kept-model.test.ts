import { expect, test } from 'vitest';
import { validateSpec } from '../validate.ts';

function reasons(code, scope = 'last', words = []) {
  const spec = {
    trainable: { command: ['python3', 't.py', ...words] },
    objectives: [{ metric: 'l', mode: 'min', scope }],
  };
  return validateSpec({ ...spec, budget: { trials: 1 } }, 'local', { code }).warnings.map(({ reason }) => reason);
}

test.each([
  'for e in r:\n    if not best_loss or loss < best_loss:\n        with open(f) as out:\n            torch.save(m, out)',
  'if acc > self.best:  # better\r\n\tkept = deepcopy(model.state_dict())\r\n',
  'EarlyStopping(patience=2, restore_best_weights=True)',
  'ModelCheckpoint("m.keras", save_best_only=True)',
  'ModelCheckpoint(\n  dirpath=out,\n  monitor="val_loss")',
  'TrainingArguments(load_best_model_at_end=True)',
])('%j keeps the best model, which needs scope: best', (code) => {
  expect([reasons(code), reasons(code, 'best')]).toEqual([['ScopeMismatch'], []]);
});

test('so does an argument of the Trainer, unless it is off', () => {
  expect(reasons('', 'last', ['--load_best_model_at_end'])).toEqual(['ScopeMismatch']);
  expect(reasons('', 'last', ['--load_best_model_at_end=False'])).toEqual([]);
});

test.each([
  'if loss < best:\n    best = loss\ntorch.save(model, path)',
  'EarlyStopping(restore_best_weights=False)',
  '# save_best_only=True\n',
  'if loss < best:\n    save(m)\nprint("tunelet:ready 1")',
])('%j does not', (code) => {
  expect(reasons(code)).toEqual([]);
});
