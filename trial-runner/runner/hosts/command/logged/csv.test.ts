import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parsing } from '../../fixtures/parsing.ts';
import { folder } from '../../fixtures/rig.ts';
import { locate } from './file-set.ts';

function following({ name = 'metrics.csv', before, objective = 'loss', resumes, ...settings } = {}) {
  const path = join(folder(before === undefined ? {} : { [name]: before }), name);
  const run = parsing(objective, { ...settings, options: { file: { path }, resumes } });
  const after = (change) => (text) => {
    change(path, text);
    return run.read();
  };
  return Object.assign(run, { write: after(writeFileSync), append: after(appendFileSync) });
}

const TWO = [
  { epoch: 0, loss: 0.5 },
  { epoch: 1, loss: 0.4 },
];

test.each([
  ['commas', 'epoch,loss\n0,0.5\n1,0.4'],
  ['a BOM and CRLF', '\uFEFFepoch,loss\r\n0,0.5\r\n\r\n1,0.4\r\n'],
  ['tabs', 'epoch\tnote\tloss\n0\t\t0.5\n1\ta, b\t0.4\n'],
  ['semicolons and spaces', 'epoch; loss;\n0; 0.5;\n;;\n1; 0.4;\n'],
  ['quotes', '"epoch","note","loss"\n"0","a, ""b""\nc","0.5"\n1,,0.4\n'],
  ['a title and comments', 'Run of today\n# epoch,loss\n0,0.5\n# resumed\n1,0.4\n'],
  ['a header that comes again', 'epoch,loss\n0,0.5\nloss,epoch\n0.4,1\n'],
  ["pandas' index and Keras's NA", ',epoch,loss,acc\n0,0,0.5,NA\n1,1,0.4,NA\n'],
  ['tensors', `epoch,loss\n0,tensor(0.5)\n1,"tensor(0.4, device='cuda:0')"\n`],
])('%s', (_, text) => {
  const run = following().write(text).exit();
  expect([run.results(), run.warnings()]).toEqual([TWO, []]);
});

test('a file is a table because of its first line, whatever its name', () => {
  expect(following({ name: 'training.log' }).write('epoch,loss\n0,0.5\n1,0.4\n').exit().results()).toEqual(TWO);
  expect(following().write('epoch=0,loss=0.5\nepoch=1,loss=0.4\n').exit().results()).toEqual(TWO);
});

test('the sparse rows of a step are one result, through a rewrite that is caught at any byte', () => {
  const rewritten = 'acc,epoch,loss,step\n,0,0.5,3\n,1,0.5,7\n';
  for (let cut = 0; cut <= rewritten.length; cut++) {
    const run = following().write('epoch,loss,step\n0,0.5,3\n1,0.5,7\n');
    run
      .write(rewritten.slice(0, cut))
      .append(`${rewritten.slice(cut)}0.9,1,,7\n,2,0.3,11\n`)
      .exit();
    expect([run.results(), run.warnings()]).toEqual([
      [
        { epoch: 0, loss: 0.5, step: 3 },
        { epoch: 1, loss: 0.5, step: 7, acc: 0.9 },
        { epoch: 2, loss: 0.3, step: 11 },
      ],
      [],
    ]);
  }
});

test('a file may hold only the latest row', () => {
  expect(following().write('loss\n5\n').write('loss\n4\n').write('loss\n5\n').exit().values()).toEqual([5, 4, 5]);
});

test("an earlier attempt's rows are skipped, unless this attempt writes them again", () => {
  const before = 'epoch,loss\n0,5\n1,4\n';
  expect(following({ before }).exit().values()).toEqual([]);
  expect(following({ before }).append('2,3\n').exit().values()).toEqual([3]);
  expect(following({ before, resumes: true }).write('epoch,loss\n0,5\n').append('1,4\n2,3\n').exit().values()).toEqual([
    3,
  ]);
  expect(following({ before }).write('epoch,loss\n0,5\n').append('1,4\n2,3\n').exit().values()).toEqual([5, 4, 3]);
  expect(following({ before }).write('epoch,loss\n0,6\n1,4\n').exit().values()).toEqual([6, 4]);
});

test.each([
  ['too few cells', '7\n', 'MetricFileDamaged'],
  ['too many cells', '7,0,5\n', 'MetricFileDamaged'],
  ['an open quote', '7,"0.\n', 'MetricFileDamaged'],
  ['zeros', '\0\0\0\0\n', 'MetricFileDamaged'],
  ['a decimal comma', '7,"0,5"\n', 'MetricUnreadable'],
])('a row with %s gives a warning, and the rows around it are read', (_, row, reason) => {
  const run = following().write(`epoch,loss\n0,0.5\n${row}1,0.4\n`).exit();
  expect([run.results(), run.warnings()]).toEqual([TWO, [{ reason, message: expect.stringContaining('metrics.csv') }]]);
});

test('a row that a crash has cut is not read', () => {
  const run = following().write('epoch,loss\n0,0.5\n1,0.').exit(true);
  expect([run.values(), run.warnings()]).toMatchObject([[0.5], [{ reason: 'MetricFileDamaged' }]]);
});

test('rows for training and for validation stay apart', () => {
  expect(following({ objective: 'val/loss' }).write('epoch,phase,loss\n0,train,9\n0,val,5\n').exit().results()).toEqual(
    [{ epoch: 0, 'train/loss': 9, 'val/loss': 5 }],
  );
});

test('a glob finds the files that appear, also below a folder with brackets in its name', () => {
  const logDir = join(folder(), 'run[1]');
  const write = (version, text) => {
    mkdirSync(join(logDir, `version_${version}`), { recursive: true });
    writeFileSync(join(logDir, `version_${version}/metrics.csv`), text);
  };
  write(0, 'epoch,loss\n0,9\n');
  const file = locate('{{trial.dir}}/version_*/metrics.csv', '/', (text) => text.replace('{{trial.dir}}', logDir));
  const run = parsing('loss', { options: { file } });
  write(1, 'epoch,loss\n0,0.5\n1,0.4\n');
  expect([run.exit().results(), run.warnings()]).toEqual([TWO, []]);
});

test('a value that is printed and logged counts once, with all its digits', () => {
  const rows = 'epoch,loss\n0,0.51234\n1,0.41234\n';
  const lines = 'Epoch 1/2\n1/1 - 0s - loss: 0.51\nEpoch 2/2\n1/1 - 0s - loss: 0.41\n';
  expect(following().print(lines).write(rows).exit().curve()).toEqual(['0:0.51234', '1:0.41234']);
  expect(following().write(rows).print('loss=0.51\nloss=0.41\n').exit().values()).toEqual([0.51234, 0.41234]);
});

test('printed results stand in for a log that is late', () => {
  const run = following().print('loss=0.51\nloss=0.41\n');
  run.parser.poll(performance.now() + 3000);
  expect(run.parser.iterations.count).toBe(2);
  expect(run.write('loss\n0.51234\n0.41234\n0.3\n').exit().values()).toEqual([0.51234, 0.41234, 0.3]);
});

test('rows that come all at once after a long time give a warning', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const [late, live] = [following({ iterations: 3 }).write(''), following({ iterations: 3 }).write('loss\n')];
  for (const value of [3, 2, 1]) {
    vi.advanceTimersByTime(20_000);
    live.append(`${value}\n`);
  }
  expect(late.append('loss\n3\n2\n1\n').exit().warnings()).toMatchObject([{ reason: 'MetricsLate' }]);
  expect(live.exit().warnings()).toEqual([]);
});
