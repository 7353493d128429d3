import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { CLI, runLocal, startLocal, temporaryFolder, tunelet } from './harness.ts';

const trainable = `
import { writeFileSync } from 'node:fs';
export default class {
  setup(config) { Object.assign(this, { config, n: 0 }); writeFileSync('note.txt', 'x is ' + config.x); }
  async step() {
    await new Promise((resolve) => setTimeout(resolve, Number(process.env.STEP_MS ?? 0)));
    console.log('step ' + ++this.n + ' with ' + this.config.x);
    return { loss: -this.n * this.config.x, grad: Infinity, '@note': '-2+3' };
  }
  saveCheckpoint(dir) { writeFileSync(dir + '/weights', String(this.n * this.config.x)); return { n: this.n }; }
  loadCheckpoint({ n }) { this.n = n; }
  exportModel(dir) { writeFileSync(dir + '/model.txt', 'model ' + this.config.x); }
}`;
const launch = (iterations) => ({
  files: { 'train.mjs': trainable },
  spec: {
    trainable: { node: 'train.mjs' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    parameters: [
      { name: 'x', choice: [1, 2] },
      { name: 'label', choice: ['=HYPERLINK("x")'] },
    ],
    budget: { parallel: 2, iterations },
  },
});

test("a finished run's results, best trial, logs and files", async () => {
  const { dir, home, experiment, trials } = await runLocal(launch(2));
  const ask = async (command, ...args) => {
    const { code, stdout, stderr } = await tunelet([command, dir, ...args], { cwd: home });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const [table, json, steps, best, logs, watched] = await Promise.all([
    ask('results'),
    ask('results', '-o=json'),
    ask('results', '--steps', '--trial', '1', '-o', 'csv'),
    ask('best', '-o', 'json'),
    ask('logs', 'test-0'),
    ask('watch'),
    ask('download'),
    ask('download', '--model'),
    ask('download', '--logs', '--trial', '0', '--to', 'deep/logs'),
  ]);
  expect(table).toMatch(/^TRIAL +PHASE .* x +label +loss\ntest-1 +Succeeded .*\ntest-0 /);
  expect(JSON.parse(json)).toMatchObject([{ trial: 'test-1', value: -4, parameters: { x: 2 } }, { value: -2 }]);
  const [head, ...rows] = steps.trimEnd().split('\n');
  expect(head).toBe(
    'trial,attempt,iteration,time,seconds,parameters/x,parameters/label,metrics/loss,metrics/grad,metrics/@note',
  );
  expect(rows).toEqual(
    [1, 2].map((n) =>
      expect.stringMatching(`^test-1,0,${n},.*,2,"'=HYPERLINK\\(""x""\\)",${-2 * n},Infinity,'-2\\+3$`),
    ),
  );
  expect(JSON.parse(best)).toEqual(experiment.status.best);
  expect(logs).toBe('step 1 with 1\nstep 2 with 1\n');
  expect(watched).toContain('Best: loss = -4 in test-1');
  const [listed, listedAsYaml, yaml] = await Promise.all([
    ask('watch', '-o', 'json'),
    ask('watch', '-o', 'yaml'),
    ask('results', '-o', 'yaml'),
  ]);
  expect(JSON.parse(listed)).toEqual({
    apiVersion: 'v1',
    kind: 'List',
    items: [experiment, ...trials],
    metadata: { resourceVersion: '' },
  });
  expect([parse(listedAsYaml), parse(yaml)]).toEqual([JSON.parse(listed), JSON.parse(json)]);
  const downloaded = ['test-1-checkpoint/weights', 'test-model/model.txt', 'deep/logs/note.txt'];
  expect(downloaded.map((path) => readFileSync(join(home, path), 'utf8'))).toEqual(['4', 'model 2', 'x is 1']);

  const refusals = await Promise.all(
    [
      ['download', dir],
      ['logs', dir, '7'],
      ['suspend', dir],
      ['best', './nowhere'],
    ].map((args) => tunelet(args, { cwd: home })),
  );
  expect(refusals.map(({ code, stderr }) => [code, stderr])).toEqual(
    ['already exists', 'has no trial 7', 'nothing on this machine is running', "is not a run's folder"].map(
      (message) => [2, expect.stringContaining(message)],
    ),
  );
});

test('a run is suspended from another terminal, and resumed from another folder', async () => {
  const run = startLocal({ ...launch(2000), env: { STEP_MS: '200' } });
  await run.until(({ trials }) => trials.filter((trial) => trial.status?.iteration > 0).length === 2);
  const following = tunelet(['logs', run.dir, '0', '--follow']);
  expect((await tunelet(['suspend', run.dir])).code).toBe(0);
  expect((await run.done).experiment.status.phase).toBe('Suspended');
  expect(await tunelet(['watch', run.dir])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Nothing is running'),
  });

  const elsewhere = temporaryFolder();
  expect(await tunelet(['resume', run.dir], { cwd: elsewhere })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('loss = -4000'),
  });
  expect(readdirSync(elsewhere)).toEqual([]);
  expect((await following).stdout).toBe(Array.from({ length: 2000 }, (_, i) => `step ${i + 1} with 1\n`).join(''));
});

test('watch follows a run in progress to its end', async () => {
  const release = join(temporaryFolder(), 'release');
  const run = startLocal({
    spec: {
      trainable: { command: ['sh', '-c', 'echo loss=2; until [ -e "$0" ]; do sleep 0.05; done; echo loss=1', release] },
      objectives: [{ metric: 'loss', mode: 'min' }],
    },
  });
  await run.until(({ trials }) => trials[0]?.status?.iteration === 1);
  const watch = spawn(process.execPath, [CLI, 'watch', run.dir]);
  onTestFinished(() => void watch.kill('SIGKILL'));
  const closed = once(watch, 'close');
  let printed = '';
  watch.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  await vi.waitFor(() => expect(printed).toContain('test-0 Running, iteration 1, value 2'), 120_000);
  writeFileSync(release, '');
  expect((await closed)[0]).toBe(0);
  expect(printed).toMatch(/1 of 1 trials finished.*test-0 +Succeeded +2 +1\b.*Best: loss = 1/s);
});

test('for a script that saves no checkpoint, download copies its log folder', async () => {
  const command = ['sh', '-c', 'echo weights > "$0/model.pt"; echo loss=1', '{{trial.dir}}'];
  const { dir, home } = await runLocal({
    spec: { trainable: { command }, objectives: [{ metric: 'loss', mode: 'min' }] },
  });
  expect(await tunelet(['download', dir], { cwd: home })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('log folder'),
  });
  expect(readFileSync(join(home, 'test-0-logs/model.pt'), 'utf8')).toBe('weights\n');
});
