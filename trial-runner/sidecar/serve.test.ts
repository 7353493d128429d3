import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { HEADERS, MAX_FRAME_BYTES, SIDECAR_ENV, tokenDigest } from '../protocol/pod.ts';
import { assignmentOf, until } from '../runner/fixtures/rig.ts';
import { image, pod } from './fixtures/pod.ts';

const helper = { env: { [SIDECAR_ENV.helper]: 'true' } };

const VOLUMES = [{ remoteVolume: false }, { remoteVolume: true }];

// The launcher is a Linux program.
describe.runIf(process.platform === 'linux')('the sidecar', () => {
  const app = image();

  it('starts its work with no operator, then writes its outcome and ends both containers', async () => {
    const p = await pod(app, { assignments: [{ parameters: { print: 'epoch' } }], config: { idleSeconds: 0.2 } });
    expect([await p.sidecar.exited, await p.launcher.exited]).toEqual([0, 0]);
    expect(p.terminationMessage().reports).toMatchObject([
      { iteration: 4, values: [96], outcome: { kind: 'Completed' } },
    ]);
    expect(p.launcher.output()).toContain('epoch 4');
  });

  it.for(VOLUMES)('exports a running trial, escaped, and drops its series when it ends: %j', async (config) => {
    const results = Array(4).fill({ loss: 0.5, 'a"} 1\nevil{b="\\': 2 });
    const p = await pod(app, {
      assignments: [{ parameters: { rate: 0.1, optimizer: 'adam', gate: 2, results } }],
      config,
    });
    await p.atGate();
    const lines = (await (await p.get('/metrics')).text()).split('\n');
    const labels = 'namespace="team",experiment="demo",trial="demo-0"';
    expect(lines).toEqual(
      expect.arrayContaining([
        `tunelet_trial_info{${labels},worker="demo-pod"} 1`,
        `tunelet_trial_iteration{${labels}} 1`,
        `tunelet_trial_objective{${labels},metric="loss",mode="min"} 0.5`,
        `tunelet_trial_metric{${labels},metric="a\\"} 1\\nevil{b=\\"\\\\"} 2`,
        `tunelet_trial_parameter{${labels},parameter="rate"} 0.1`,
        `tunelet_trial_parameter_info{${labels},parameter="optimizer",value="adam"} 1`,
      ]),
    );
    p.openGate();
    await (await p.connect()).ended();
    expect(await (await p.get('/metrics')).text()).not.toContain('demo-0');
    expect((await p.get('/healthz')).status).toBe(200);
  });

  it.for(VOLUMES)('on SIGTERM saves after the step, and tells the operator before it exits: %j', async (config) => {
    const p = await pod(app, { config });
    const operator = await p.connect();
    operator.send({ type: 'assign', assignment: assignmentOf({ parameters: { gate: 2 } }) });
    await p.atGate();
    for (const { child } of [p.sidecar, p.launcher]) child.kill('SIGTERM');
    await until(() => operator.notices.some(({ type }) => type === 'draining'));
    p.openGate();
    const report = await operator.ended();
    expect(report).toMatchObject({ checkpoints: [{ iteration: 2 }], outcome: { kind: 'Disrupted' } });
    expect([await p.sidecar.exited, await p.launcher.exited]).toEqual([0, 0]);
    expect(p.terminationMessage().reports).toEqual([report]);
  });

  it('exits by itself when a step outlasts the grace period', async () => {
    const p = await pod(app, { assignments: [{ parameters: { gate: 2 } }], env: { [SIDECAR_ENV.grace]: '1' } });
    await p.atGate();
    p.sidecar.child.kill('SIGTERM');
    expect(await p.sidecar.exited).toBe(0);
    expect(p.checkpoints(0, 0)).toEqual([]);
  });

  it("ends its attempts as crashed when the trainable's container is lost", async () => {
    const p = await pod(app, { assignments: [{ parameters: { gate: 2 } }] });
    const operator = await p.connect();
    await p.atGate();
    p.launcher.child.kill('SIGKILL');
    expect(await operator.ended()).toMatchObject({
      iteration: 1,
      outcome: { kind: 'Crashed', reason: 'ContainerLost' },
    });
    // In a container the host would have ended with the first process. It may have done so here too.
    spawnSync('sh', ['-c', `kill -KILL ${p.calls('gate')[0].pid}`]);
    expect(await p.sidecar.exited).toBe(0);
  });

  it('loses no step when it is killed, and a helper deletes all that both users wrote', async () => {
    const first = await pod(app, { assignments: [{ parameters: { gate: 3 } }] });
    await first.atGate();
    first.sidecar.child.kill('SIGKILL');
    await first.sidecar.exited;
    first.openGate();
    await first.launcher.exited;

    const second = await pod(app, { volume: first.volume, assignments: [{ attempt: 1 }] });
    const report = await (await second.connect()).ended(0, 1);
    expect(report.curve.map(([, loss]) => loss)).toEqual([99, 98, 97, 96]);
    expect(second.calls('load')[0].dir).toMatch(/attempt-0\/rescue$/);
    expect(readFileSync(`${second.checkpoint(0, 1, 3)}/weights`, 'utf8')).toBe('3');

    const operator = await (await pod(app, { ...helper, volume: first.volume })).connect();
    operator.send({ type: 'task', id: 'purge', task: { kind: 'purge' } });
    expect(await until(() => operator.notices[1])).toEqual({ type: 'taskDone', id: 'purge' });
    expect(existsSync(first.root)).toBe(false);
  });

  it.for(VOLUMES)('accepts orders only from the newest leader that has its token: %j', async (config) => {
    const p = await pod(app, { ...helper, config });
    const leader = await p.connect();
    const refusals = [
      [{ authorization: '' }, 401],
      [{ authorization: 'Bearer guess' }, 401],
      [{ authorization: `Bearer ${tokenDigest('the-token')}`, [HEADERS.epoch]: 99 }, 401],
      [{ [HEADERS.podUid]: 'another', [HEADERS.epoch]: 99 }, 421],
      [{ [HEADERS.version]: 2 }, 426],
      [{ [HEADERS.epoch]: 'soon' }, 400],
      [{ [HEADERS.epoch]: 4 }, 409],
    ];
    for (const [headers, status] of refusals) expect(await p.connect(headers)).toBe(status);
    expect((await p.get('/control')).status).toBe(401);
    leader.send({ type: 'halt', trial: 3, attempt: 0, mode: 'drop', reason: 'Asked' });
    await leader.ended(3);

    const successor = await p.connect({ [HEADERS.epoch]: 6 });
    await leader.closed;
    expect(successor.notices).toMatchObject([{ type: 'hello', reports: [{ trial: 3 }] }]);
    expect(await p.connect()).toBe(409);
  });

  it('drops a connection that sends nonsense or too much, and serves the next', async () => {
    const p = await pod(app, helper);
    for (const frame of ['{', '{"type": "assign"}', Buffer.alloc(MAX_FRAME_BYTES + 1)]) {
      const operator = await p.connect();
      operator.socket.send(frame);
      await operator.closed;
    }
    expect((await p.connect()).notices).toEqual([{ type: 'hello', reports: [], draining: false, records: true }]);
  });

  it('disconnects an operator that answers no ping', async () => {
    const p = await pod(app, { config: { pingSeconds: 0.02 }, ...helper });
    const operator = await p.connect({}, { autoPong: false });
    expect(await operator.closed).toBe(1006);
    await until(() => p.sidecar.output().includes('the operator has disconnected'));
  });

  it('answers pings while a write blocks, warns of that, and in the end stops answering', async () => {
    const p = await pod(app, { ...helper, config: { remoteVolume: true, blockedSeconds: { warn: 2, giveUp: 8 } } });
    const operator = await p.connect();
    // A write to a pipe that nobody reads blocks like one to a mount that hangs.
    spawnSync('mkfifo', ['--mode=666', p.paths.terminationLog]);
    p.sidecar.child.kill('SIGTERM');
    await until(() => p.sidecar.output().includes('shutting down'));
    operator.socket.ping();
    await once(operator.socket, 'pong');
    expect(await operator.closed).toBe(1001);
    expect(operator.notices.at(-1)).toMatchObject({ type: 'warning', reason: 'VolumeSlow' });
    expect(p.sidecar.child.exitCode).toBeNull();
  });

  it('names what is wrong with its environment', async () => {
    await expect(
      pod(app, { env: { ...helper.env, [SIDECAR_ENV.boot]: 'e30=', [SIDECAR_ENV.tokenDigest]: '' } }),
    ).rejects.toThrow(/TUNELET_TOKEN_DIGEST.*TUNELET_BOOT\.settings/);
  });
});
