import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventually, rig } from '../runner/hosts/fixtures/rig.ts';

const node = (source, target = 'train.mjs', options = {}) =>
  rig({ trainable: { node: target } }, { [target.split('#')[0]]: source }, options);

const RECORDER = `export default class {
  calls = [];
  async setup(config, context) { this.context = context; this.calls.push('setup ' + config.lr); }
  async step() {
    const { trialId, iteration, seed } = this.context;
    if (iteration === 8) this.context.stop();
    const { A = null, B = null, MINE } = process.env;
    return { trialId, iteration, seed, cwd: process.cwd(), env: [A, B, MINE], calls: this.calls.splice(0) };
  }
  saveCheckpoint() { return 'state'; }
  loadCheckpoint(saved) { this.calls.push('load ' + saved + ' at ' + this.context.iteration); }
  resetConfig({ lr }) { this.calls.push('reset ' + lr); if (lr < 0) throw new Error('negative'); return lr > 0; }
  cleanup() { console.log('cleanup of ' + this.context.trialId); }
}`;

describe('a class', () => {
  test('is reused with nothing left of the previous trial', async () => {
    const run = node(RECORDER, 'train.mjs', { env: { MINE: 'mine' } });
    expect(await run.host.ready).toEqual({
      type: 'loaded',
      kind: 'class',
      canSave: true,
      canReset: true,
      canExport: false,
    });
    await run.start({ config: '{"lr":1,"text":"a\u2028b"}', env: { A: 'a', MINE: 'x' }, defaults: { B: 'b' } });
    expect((await run.step()).metrics).toMatchObject({ iteration: 0, env: ['a', 'b', 'x'], calls: ['setup 1'] });
    await run.host.call({ type: 'end' });
    await run.start({ name: 'second', config: '{"lr":2}', defaults: { MINE: 'x' } });
    expect((await run.step()).metrics).toEqual({
      trialId: 'second',
      iteration: 0,
      seed: 6,
      cwd: join(run.dir, 'second'),
      env: [null, null, 'mine'],
      calls: ['reset 2'],
    });
    const { exit, output } = await run.host.call({ type: 'exit' });
    expect([exit, output]).toEqual([{ code: 0 }, 'cleanup of second\n']);
  });

  test.each([0, -1])('declines a trial that resetConfig does not accept (%d), and cleans up as before', async (lr) => {
    const run = node(RECORDER);
    await run.start();
    expect(await run.start({ name: 'second', config: `{"lr":${lr}}` })).toEqual({ type: 'declined' });
    expect((await run.host.call({ type: 'exit' })).output).toContain('cleanup of first');
  });

  test("under AfterLoad is set up with the donor's config, loaded, then reset", async () => {
    const donor = node(RECORDER);
    await donor.start();
    await donor.save('saved');
    const child = node(RECORDER);
    await child.start({ config: '{"lr":2}', donorConfig: '{"lr":1}', restore: donor.restore('saved', 8) });
    expect(await child.step()).toMatchObject({
      done: true,
      metrics: { calls: ['setup 1', 'load state at 8', 'reset 2'] },
    });
  });

  test('gets back exactly the value that it saved', async () => {
    const run = node(`import assert from 'node:assert';
      const state = () => ({ w: new Float32Array([0, 1.5, NaN]).subarray(1), b: Buffer.from('x'), n: 2n ** 70n, m: new Map([[1, -0]]) });
      export default { step: () => ({}), resetConfig: () => true, saveCheckpoint: state, loadCheckpoint(saved) {
        assert.deepStrictEqual(saved, state());
        assert.equal(saved.w.buffer.byteLength, 8);
      } };`);
    await run.start();
    await run.save('saved');
    expect(await run.start({ restore: run.restore('saved', 1) })).toEqual({ type: 'ok' });
  });

  test('gets back the folder that it wrote into, opened to other users', async () => {
    const run = node(`import fs from 'node:fs';
      export default class {
        step = () => ({ loaded: this.loaded });
        resetConfig = () => true;
        saveCheckpoint = (dir) => { fs.mkdirSync(dir + '/a', 0o700); fs.writeFileSync(dir + '/a/b', '', { mode: 0o600 }); };
        loadCheckpoint = (dir) => { this.loaded = dir; };
        exportModel = (dir) => fs.writeFileSync(dir + '/model', 'weights');
      }`);
    await run.start();
    expect(await run.save('saved')).toEqual({ type: 'saved', empty: false });
    expect(['a', 'a/b'].map((name) => statSync(join(run.dir, 'saved', name)).mode & 0o777)).toEqual([0o777, 0o644]);
    await run.start({ restore: run.restore('saved', 1) });
    expect((await run.step()).metrics.loaded).toBe(join(run.dir, 'saved'));
    await run.host.call({ type: 'export', dir: run.subfolder('out') });
    expect(readFileSync(join(run.dir, 'out/model'), 'utf8')).toBe('weights');
  });

  test.each([
    ['undefined', { type: 'saved', empty: true }],
    ['{ w: [new (class Tensor {})()] }', { type: 'failed', message: expect.stringContaining('instance of Tensor') }],
  ])('says that nothing usable was saved when it returns %s', async (value, answer) => {
    const run = node(`export default class { step() {} saveCheckpoint() { return ${value}; } }`);
    await run.start();
    expect(await run.save('saved')).toMatchObject(answer);
  });
});

describe('a function', () => {
  const COUNTER = `export default async (config, context) => {
    try {
      for (let n = context.checkpoint ?? 0; ; ) {
        n += config.by;
        await context.report({ n, at: context.iteration }, { checkpoint: config.lazy ? () => n : n });
      }
    } finally { console.log('unwound ' + context.trialId); }
  }`;

  test.each([false, true])('is unwound, and called again from its checkpoint (lazy: %s)', async (lazy) => {
    const run = node(COUNTER);
    await run.start({ config: `{"by":1,"lazy":${lazy}}` });
    await run.step();
    expect(await run.step()).toMatchObject({ metrics: { n: 2, at: 1 }, wantsSave: true });
    await run.save('saved');
    await run.host.call({ type: 'end' });
    await eventually(run.output).toBe('unwound first\n');
    await run.start({ name: 'second', config: '{"by":10}', restore: run.restore('saved', 2) });
    expect((await run.step()).metrics).toEqual({ n: 12, at: 2 });
  });

  test('loses no report that it did not await, and may return a last result', async () => {
    const run = node(`export default (_, { report }) => {
      const same = { n: 1 };
      report(same); same.n = 2; report(same);
      return { n: NaN, big: 5n, list: new Float32Array([1, Infinity]) };
    }`);
    await run.start();
    expect(await run.drain()).toEqual({
      results: [{ n: 1 }, { n: 2 }, { n: { $float: 'nan' }, big: 5, list: [1, { $float: 'inf' }] }],
      last: { type: 'finished' },
    });
  });

  test('that catches the end of its trial cannot report into the next', async () => {
    const run = node('export default async ({ n }, c) => { for (;;) await c.report({ n }).catch(() => {}); }');
    await run.start({ config: '{"n":1}' });
    await run.step();
    await run.start({ config: '{"n":2}' });
    expect((await run.step()).metrics).toEqual({ n: 2 });
  });
});

test.each([
  ['train.cjs', 'module.exports = () => ({ n: 1 })'],
  ['train.cjs', "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = () => ({ n: 1 })"],
  ['train.cjs#Net', "module.exports['N' + 'et'] = class { step() { return { n: 1 }; } }"],
  ['my train.ts#Net', 'export class Net { step(): object { return { n: 1 }; } }'],
])('%s loads: %s', async (target, source) => {
  const run = node(source, target, { runDir: 'too-long-for-a-socket/'.repeat(6) });
  await run.start();
  expect((await run.step()).metrics).toEqual({ n: 1 });
});

test.each([
  ['load', /Cannot find package 'absent'/, /train\.mjs/, "import 'absent';"],
  ['load', /Cannot find package 'late'/, /train\.mjs/, "export default () => import('late');"],
  ['load', /^SyntaxError/, /train\.mjs:2\nlet = = 1/, 'export {};\nlet = = 1;'],
  ['load', /no default export; it exports Net/, /^$/, 'export class Net {}'],
  ['load', /class Net .* has no step/, /^$/, 'export default class Net { train() {} }'],
  ['result', /step\(\) returned 0.5, not an object/, /^$/, 'export default class { step() { return 0.5; } }'],
  ['result', /limit is 1 MiB/, /^$/, "export default () => ({ text: 'x'.repeat(2 ** 20) })"],
  [
    'result',
    /report\(\) was given 1,/,
    /^$/,
    'export default (_, c) => { c.report(1); return new Promise(() => {}); }',
  ],
  [
    'call',
    /^RangeError: a b$/,
    /train\.mjs:1.*root/s,
    "export default () => { throw new RangeError('a\\nb', { cause: 'root' }); }",
  ],
  [
    'call',
    /^Error: late/,
    /train\.mjs:1/,
    "export default () => new Promise(() => setTimeout(() => { throw new Error('late'); }))",
  ],
  ['call', /can never be settled/, /^$/, 'export default () => new Promise(() => {})'],
])('an error at %s says %s', async (stage, message, traceback, source) => {
  const run = node(source);
  let answer = await run.host.ready;
  if (answer.type === 'loaded') answer = await run.start().then(run.step);
  expect(answer).toMatchObject({ type: 'failed', stage, message: expect.stringMatching(message) });
  expect(answer.traceback ?? '').toMatch(traceback);
  expect((await run.host.call({ type: 'exit' })).exit).toEqual({ code: 1 });
});

test('a syntax error in an imported file also has its location', async () => {
  const run = rig({ trainable: { node: 'a.mjs' } }, { 'a.mjs': "import './b.mjs';", 'b.mjs': '\n\nconst = 1;' });
  expect((await run.host.ready).traceback).toMatch(/b\.mjs:3\nconst = 1/);
});

test('a host that dies, or never starts, answers with its exit', async () => {
  const run = node("export default () => { console.error('bye'); process.exit(7); }");
  await run.start();
  expect(await run.step()).toEqual({ type: 'exited', exit: { code: 7 }, output: 'bye\n' });
  const missing = rig({ trainable: { node: 'a.js', interpreter: ['no-such-node'] } });
  expect(await missing.host.ready).toMatchObject({ type: 'exited', exit: { error: 'ENOENT' } });
});
