import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { temporaryFolder } from '../local/harness.ts';
import { finish, noPods, submit, test, training } from './fixtures/kit.ts';

const trainable = `
import { randomBytes } from 'node:crypto';
import { symlinkSync, writeFileSync } from 'node:fs';
export default class {
  setup(config) { Object.assign(this, { config, n: 0 }); writeFileSync('note.txt', 'x is ' + config.x); }
  step() { console.log('step ' + ++this.n + ' with ' + this.config.x); return { score: this.n * this.config.x }; }
  saveCheckpoint(dir) { writeFileSync(dir + '/weights', randomBytes(20e6)); }
  loadCheckpoint() {}
  exportModel(dir) { writeFileSync(dir + '/model.txt', 'model ' + this.config.x); symlinkSync('/etc/hostname', dir + '/link'); }
}`;
const digest = (path) => createHash('sha256').update(readFileSync(path)).digest('hex');

async function ask(s, ...args) {
  const { code, stdout, stderr } = await s.tunelet(...args);
  expect(code, stderr).toBe(0);
  return stdout;
}

test('an experiment is watched, and its results and files are fetched after its pods are gone', async ({ s }) => {
  const spec = {
    trainable: { node: './train.mjs' },
    objectives: [{ metric: 'score', mode: 'max' }],
    parameters: [{ name: 'x', choice: [1, 2] }],
    budget: { parallel: 2, iterations: 2 },
  };
  await s.submit('seen', spec, { 'train.mjs': trainable });
  expect(await ask(s, 'watch', 'seen')).toContain('Best: score = 4 in seen-1');
  await noPods(s, 'seen');

  const home = temporaryFolder();
  const [steps, logs, best] = await Promise.all([
    ask(s, 'results', 'seen', '--steps', '-o', 'json'),
    ask(s, 'logs', 'experiment/seen', '0'),
    ask(s, 'best', 'seen', '-o', 'json'),
    ask(s, 'download', 'seen', '--to', join(home, 'checkpoint')),
    ask(s, 'download', 'seen', '--model', '--to', join(home, 'model')),
    ask(s, 'download', 'seen', '--logs', '--to', join(home, 'logs')),
    ask(s, 'report', 'seen', '--to', join(home, 'report.html')),
  ]);
  expect(JSON.parse(steps).map((row) => row.metrics.score)).toEqual([1, 2, 2, 4]);
  expect(logs).toBe('step 1 with 1\nstep 2 with 1\n');
  expect(digest(join(home, 'checkpoint/weights'))).toBe(digest(s.volumePath(`${JSON.parse(best).checkpoint}/weights`)));
  expect(['model/model.txt', 'logs/note.txt'].map((path) => readFileSync(join(home, path), 'utf8'))).toEqual([
    'model 2',
    'x is 2',
  ]);
  expect(existsSync(join(home, 'model/link'))).toBe(false);
  expect(readFileSync(join(home, 'report.html'), 'utf8')).toContain('"trial":"seen-1"');
  await s.until('the helper pods to go', async () => (await s.list('pods')).length === 0);
  expect(await s.tunelet('best', 'absent')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no experiment absent'),
  });
});

test('suspend and resume', async ({ s }) => {
  await submit(s, 'held', { config: { gated: true } });
  await training(s, 'held');
  await ask(s, 'suspend', 'held');
  await s.until('it to be suspended', async () => (await s.experiment('held')).status.phase === 'Suspended');
  finish(s, 'held');
  await ask(s, 'resume', 'held');
  await s.waitFor('held', 'Complete');
  expect((await s.trials('held'))[0].spec.attempt).toBe(1);
});
