import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { FOLDER_LOST, recordDir } from '../../protocol/record.ts';
import { blankReport, writeFinalReport } from '../../runner/final-report.ts';
import { assignmentOf, scratch, settingsOf } from '../../runner/fixtures/rig.ts';
import { FolderGuard } from './guard.ts';
import { claim, ownerOf } from './owner.ts';
import { FILES_TO_MERGE, mergeFiles, RecordIndex, writeEntries } from './record-files.ts';
import { FolderRequests } from './requests.ts';

const entry = (key, version, object = { version }) => ({ key, version: `${version}`, time: 0, object });
const [first, second] = ['a1', 'b2'].map((id) => ({ name: 'run', namespace: `team-${id}`, uid: id.repeat(8) }));

describe('the record', () => {
  test('gives the latest entry of the latest owner, whatever was written last', async () => {
    const dir = scratch();
    writeEntries(dir, 0, [entry(0, 100), entry(1, 100), entry(2, 100)]);
    writeEntries(dir, 1, [entry(1, 5)]);
    writeEntries(dir, 0, [entry(0, 99), entry(1, 200), entry(2, 101, null)]);
    const index = await RecordIndex.of(dir);
    expect([0, 1, 2, 3].map((key) => index.objectOf(key))).toEqual([{ version: 100 }, { version: 5 }, null, undefined]);
  });

  test('stays small while several pods write and merge it, and loses nothing', async () => {
    const dir = scratch();
    for (let version = 0; version < 500; version++) {
      writeEntries(dir, 0, [entry(version % 150, version)]);
      await Promise.allSettled([mergeFiles(dir), mergeFiles(dir)]);
    }
    expect(readdirSync(dir).length).toBeLessThanOrEqual(FILES_TO_MERGE);
    const index = await RecordIndex.of(dir);
    const versions = index.keys.map((key) => index.objectOf(key).version).sort((a, b) => a - b);
    expect(versions).toEqual(Array.from({ length: 150 }, (_, i) => 350 + i));
  });

  test('reads a file that is still being written without merging it, and counts what is damaged', async () => {
    const dir = scratch();
    const unfinished = join(dir, 'objects-0000000000000000.jsonl');
    const line = `${JSON.stringify({ term: 0, ...entry(7, 1) })}\n`;
    writeFileSync(unfinished, `nonsense\n{"key":-1}\n${line}${line.slice(0, 20)}`);
    symlinkSync(unfinished, join(dir, 'objects-1111111111111111.jsonl'));
    for (let version = 0; version < FILES_TO_MERGE; version++) writeEntries(dir, 0, [entry(0, version)]);
    await mergeFiles(dir);
    appendFileSync(unfinished, line.slice(20));
    const index = await RecordIndex.of(dir);
    expect([readdirSync(dir).length, index.damaged, index.objectOf(7)]).toEqual([3, 2, { version: 1 }]);
  });
});

test('of two that claim a term one wins, also where both could create their file', () => {
  const dir = scratch();
  expect(claim(dir, { ...second, term: 1 })).toEqual({ ...second, term: 1 });
  expect(claim(dir, { ...first, term: 1 })).toEqual({ ...second, term: 1 });
  writeFileSync(join(dir, 'owner-1-a1.json'), '');
  expect(ownerOf(dir)).toMatchObject({ uid: 'a1', term: 1 });
  writeFileSync(join(dir, 'owner-2-c3.json'), JSON.stringify({ ...first, format: 2 }));
  expect(() => ownerOf(dir)).toThrow('from a later release');
});

function folder() {
  const volume = scratch();
  const root = join(volume, 'run-0123abcd');
  const requests = new FolderRequests(volume);
  const ask = (experiment, request) => requests.answer({ root, experiment, request });
  function sidecar(experiment, helper = false) {
    const runner = { handle: vi.fn(), connect() {}, drain: vi.fn() };
    const guard = new FolderGuard(runner, { paths: { volume }, helper });
    const notices = [];
    onTestFinished(() => guard.close());
    guard.handle({ type: 'settings', settings: settingsOf(root, { experiment }) });
    guard.connect((notice) => notices.push(notice));
    return { guard, runner, notices, orders: () => runner.handle.mock.calls.map(([{ type }]) => type) };
  }
  return { volume, root, ask, sidecar };
}

test("a read tells each trial's last attempt, and whether its report settles the trial", async () => {
  const { root, ask } = folder();
  await ask(first, { kind: 'write', entries: [entry(0, 1), entry(4, 1)] });
  const outcomes = [['Completed', 'Returned'], ['Stopped', 'Outperformed'], ['Stopped', 'Deleted'], []];
  for (const [trial, [kind, reason]] of outcomes.entries()) {
    mkdirSync(join(root, `trials/${trial}/attempt-2`), { recursive: true });
    if (kind) writeFinalReport(root, { ...blankReport(trial, 2), outcome: { kind, reason } }, 0);
  }
  const { trials } = await ask(second, { kind: 'read', from: 0 });
  expect(trials.map(({ object, last }) => [!!object, last?.settled])).toEqual([
    [true, true],
    [false, true],
    [false, false],
    [false, false],
    [true, undefined],
  ]);
});

test('nothing is written through a link', async () => {
  const { root, ask } = folder();
  const elsewhere = scratch();
  mkdirSync(root);
  symlinkSync(elsewhere, recordDir(root));
  await expect(ask(first, { kind: 'write', entries: [entry(0, 1)] })).rejects.toThrow('symbolic link');
  expect(readdirSync(elsewhere)).toEqual([]);
});

test('a pod shows that it is alive, and stops when its folder is taken over', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const { root, ask, sidecar } = folder();
  const survey = async () => (await ask(second, { kind: 'survey' })).survey;
  const { guard, runner, notices } = sidecar(first);
  const before = await survey();
  vi.advanceTimersToNextTimer();
  expect([before.beating, (await survey()).activity === before.activity]).toEqual([true, false]);

  await ask(second, { kind: 'claim', term: 1 });
  vi.advanceTimersToNextTimer();
  expect(runner.drain).toHaveBeenCalledWith(0);
  expect(notices).toEqual([{ type: 'taskDone', id: FOLDER_LOST, folder: { owner: { ...second, term: 1 } } }]);
  await ask(first, { kind: 'write', entries: [entry(0, 1)] });
  expect((await RecordIndex.of(recordDir(root))).keys).toEqual([]);
  guard.close();
  expect((await survey()).beating).toBe(false);
});

test('a pod that is cut off stops when its folder is deleted, and does not create it again', () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const { root, sidecar } = folder();
  const { guard, runner } = sidecar(first);
  guard.connect(undefined);
  vi.advanceTimersToNextTimer();
  expect(runner.drain).not.toHaveBeenCalled();
  rmSync(root, { recursive: true });
  vi.advanceTimersByTime(60_000);
  expect([runner.drain.mock.calls, existsSync(root)]).toEqual([[[0]], false]);
});

test("a pod neither trains in another experiment's folder, nor deletes it", async () => {
  const { root, ask, sidecar } = folder();
  await ask(second, { kind: 'claim', term: 1 });
  const [worker, helper, owner] = [sidecar(first), sidecar(first, true), sidecar(second)];
  for (const { guard } of [worker, owner]) guard.handle({ type: 'assign', assignment: assignmentOf({}) });
  helper.guard.handle({ type: 'task', id: 'purge', task: { kind: 'purge' } });
  expect([worker, helper, owner].map(({ orders }) => orders())).toEqual([
    ['settings'],
    ['settings'],
    ['settings', 'assign'],
  ]);
  expect(helper.notices.at(-1)).toMatchObject({ id: 'purge', error: expect.stringContaining('team-b2/run') });
  expect(existsSync(root)).toBe(true);
});
