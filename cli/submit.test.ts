import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, readFileSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { base } from '../operator/api/fixtures/refusals.ts';
import { API_VERSION } from '../operator/api/names.ts';
import { fileWith, folderWith } from './fixtures/scratch.ts';
import { connect } from './kube-options.ts';
import { takeSnapshot } from './snapshot/archive.ts';
import { prepareSubmission } from './submit.ts';

const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));

describe('a snapshot', () => {
  const project = {
    '.gitignore': '*.ckpt\r\n/data/\nbuild\n',
    'app/.gitignore': '!keep.ckpt\nlocal_*\n',
    ...empty('a.ckpt', 'A.CKPT', 'data/x', 'app/data/x', 'app/keep.ckpt', 'app/b.ckpt', 'app/local_a', 'local_b'),
    ...empty('app/build/x.js', 'app/...', 'app/@types/a b.ts', 'build/x.ckpt'),
  };

  it.each(['.', 'app'])('of %s contains the files that git lists', (folder) => {
    const root = folderWith(project);
    const git = (...args) =>
      execFileSync('git', args, { cwd: join(root, folder), encoding: 'utf8', env: { PATH: process.env.PATH } });
    git('init', '--quiet', root);
    const listed = git('ls-files', '--others', '--exclude-standard', '-z').split('\0').filter(Boolean);
    expect(takeSnapshot(join(root, folder)).paths.toSorted()).toEqual(listed.toSorted());
    expect(listed.length).toBeGreaterThan(3);
  });

  it('may be of a folder that is itself ignored', () => {
    expect(takeSnapshot(join(folderWith({ ...project, '.git/HEAD': '' }), 'build')).paths).toEqual(['x.ckpt']);
  });

  it('leaves out runs, environments, secrets and links that lead outside', () => {
    const root = folderWith(
      empty('secret', 'app/a.py', 'app/.env', 'app/tunelet-runs/a/b', 'app/v/pyvenv.cfg', 'app/__pycache__/a.pyc'),
    );
    symlinkSync('../secret', join(root, 'app/out'));
    symlinkSync('a.py', join(root, 'app/b.py'));
    symlinkSync('.', join(root, 'app/loop'));
    const { paths, notes } = takeSnapshot(join(root, 'app'));
    expect(paths).toEqual(['a.py', 'b.py']);
    expect(notes.map((note) => note.split(' ')[0])).toEqual(['.env', 'loop', 'out']);
  });

  it('unpacks with tar, long names and executable bits included', () => {
    const long = `größe/${'x'.repeat(200)}.py`;
    const [root, target] = [folderWith({ [long]: 'a'.repeat(513), 'run.sh': 'b' }), folderWith({})];
    chmodSync(join(root, 'run.sh'), 0o700);
    execFileSync('tar', ['-xzpf', '-', '-C', target], { input: takeSnapshot(root).archive });
    expect(readFileSync(join(target, long), 'utf8')).toBe('a'.repeat(513));
    expect([long, 'run.sh'].map((path) => statSync(join(target, path)).mode & 0o777)).toEqual([0o644, 0o755]);
  });

  it('names the largest parts of a folder that is too large', () => {
    const root = folderWith({ 'a.py': '', 'data/a.bin': randomBytes(600_000), 'data/b.bin': randomBytes(600_000) });
    expect(() => takeSnapshot(root)).toThrow(
      /1\.2 MiB compressed, and a ConfigMap is limited to 1 MiB.*\n +1\.2 MiB {2}data\//,
    );
  });
});

describe('a submission', () => {
  beforeEach(() => {
    const spy = vi.spyOn(console, 'error').mockImplementation(() => {});
    return () => spy.mockRestore();
  });

  function prepare({ spec = {}, files = { 'train.js': '1' }, file = 'a.yaml', name = 'mine', options = {} }) {
    const experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec: { ...base, ...spec } };
    const root = folderWith({ ...files, '.gitignore': 'hidden.js', [file]: JSON.stringify(experiment) });
    utimesSync(join(root, '.gitignore'), 0, Math.random() * 1e9);
    return prepareSubmission(join(root, file), { code: root, ...options }).experiment;
  }

  it('is named after its code and its immutable fields', () => {
    const { name } = prepare({}).metadata;
    expect(name).toMatch(/^mine-[0-9a-f]{6}$/);
    expect(prepare({ spec: { budget: { trials: 9 } } }).metadata.name).toBe(name);
    expect(prepare({ spec: { config: { a: 1 } } }).metadata.name).not.toBe(name);
    expect(prepare({ files: { 'train.js': '2' } }).metadata.name).not.toBe(name);
    expect(prepare({ name: 'a'.repeat(63) }).metadata.name).toHaveLength(63);
    expect(prepare({ options: { name: 'exact' } }).metadata.name).toBe('exact');
    expect(prepare({ options: { code: undefined } }).metadata.name).toBe('mine');
  });

  it('keeps its name when reports, downloads and local runs appear beside its code', () => {
    const { name } = prepare({}).metadata;
    const nameWith = (...paths) => prepare({ files: { 'train.js': '1', ...empty(...paths) } }).metadata.name;
    const outputs = [`${name}-report.html`, `${name}-3-logs/a`, `${name}-12-checkpoint/a`, `${name}-model/a`];
    const local = ['mine-report.html', 'mine-0-logs/a', 'runs/a/experiment.json', 'runs/a/trials.jsonl', 'runs/a/b'];
    expect(nameWith(...outputs, ...local)).toBe(name);
    for (const own of ['mine-model/a', 'other-report.html', 'a/experiment.json']) expect(nameWith(own)).not.toBe(name);
  });

  it("names the trainable's file from the snapshot's folder", () => {
    const given = {
      file: 'tuning/a.yaml',
      files: { 'src/m.py': '' },
      spec: { trainable: { python: '../src/m.py:M' } },
    };
    expect(prepare(given).spec.trainable.python).toBe('./src/m.py:M');
  });

  it("is refused when the snapshot lacks the trainable's file", () => {
    expect(() => prepare({ files: {} })).toThrow(/spec.trainable.node: .*there is no such file/);
    expect(() => prepare({ files: { 'hidden.js': '' }, spec: { trainable: { node: 'hidden.js#A' } } })).toThrow(
      'it is ignored',
    );
  });
});

describe('the kubeconfig', () => {
  const kubeconfig = `
clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}]
users: [{name: u, user: {}}]
contexts: [{name: one, context: {cluster: c, user: u}}, {name: two, context: {cluster: c, user: u, namespace: team}}]
current-context: one`;

  it.each([
    [{}, 'default'],
    [{ context: 'two' }, 'team'],
    [{ context: 'two', namespace: 'x' }, 'x'],
  ])('with %j gives the namespace %s', async (options, namespace) => {
    expect((await connect({ kubeconfig: fileWith(kubeconfig), ...options })).namespace).toBe(namespace);
  });

  it('is refused with a clear message', async () => {
    await expect(connect({ kubeconfig: fileWith(kubeconfig), context: 'six' })).rejects.toThrow(
      'pick one of: one, two',
    );
    await expect(connect({ kubeconfig: join(folderWith({}), 'none') })).rejects.toThrow('cannot read the kubeconfig');
  });
});
