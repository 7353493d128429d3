import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { specWith } from '../../operator/cluster/fixtures/pods.ts';
import { kubeconfig, NOT_LOOPBACK, startWorld, V1 } from '../../operator/cluster/kubeconfig/fixtures/world.ts';
import { ROOT } from '../../scripts/paths.ts';
import { temporaryFolder } from './harness.ts';

const ASKING = `
echo "told $KUBERNETES_EXEC_INFO; your code?" >&2
read code
echo '{"apiVersion": "${V1}", "kind": "ExecCredential", "status": {"token": "'"\${code:-none}"'"}}'`;
const IN_A_TERMINAL = ['python3', '-c', 'import os, pty, sys; sys.exit(os.WEXITSTATUS(pty.spawn(sys.argv[1:])))'];

test.for([
  ['in a terminal', IN_A_TERMINAL, 'IfAvailable', 'typed'],
  ['in a terminal', IN_A_TERMINAL, 'Never', 'none'],
  ['in a pipe', [], 'IfAvailable', 'none'],
])(
  "submit %s shows a plugin's prompt, and goes to the first file's cluster (%#)",
  async ([, prefix, interactiveMode, token]) => {
    const world = await startWorld();
    onTestFinished(world.close);
    const exec = { apiVersion: V1, command: 'sh', args: ['-c', ASKING], interactiveMode };
    const experiment = {
      apiVersion: 'tunelet.dev/v1alpha1',
      kind: 'Experiment',
      metadata: { name: 'one' },
      spec: specWith(),
    };
    const cwd = temporaryFolder({
      a: JSON.stringify(kubeconfig('a', world.cluster('a', NOT_LOOPBACK), { exec }, { namespace: 'team' })),
      b: JSON.stringify(kubeconfig('b', world.cluster('b'))),
      'one.json': JSON.stringify(experiment),
    });
    const env = { PATH: process.env.PATH, HOME: cwd, KUBECONFIG: 'a:b', HTTPS_PROXY: world.url('proxy', 'http') };
    const [program, ...args] = [
      ...prefix,
      process.execPath,
      join(ROOT, 'dist/cli.js'),
      'submit',
      'one.json',
      '--name=one',
    ];
    const child = spawn(program, args, { cwd, env });
    const exited = once(child, 'close');
    onTestFinished(() => child.kill());
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    await vi.waitFor(() => expect(output).toContain(`"interactive":${token === 'typed'}}}; your code?`), 120_000);
    child.stdin.on('error', () => {}).write('typed\n');

    expect(await exited, output).toEqual([0, null]);
    const proxy = `proxy to ${NOT_LOOPBACK}`;
    const request = { server: 'a', namespace: 'team', authorization: `Bearer ${token}`, proxy };
    expect(world.seen).toEqual([request, request]);
  },
);
