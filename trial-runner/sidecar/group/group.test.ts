import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { MANIFEST_FILE } from '../../protocol/layout.ts';
import { SIDECAR_ENV } from '../../protocol/pod.ts';
import { until } from '../../runner/fixtures/rig.ts';
import { image, pod } from '../fixtures/pod.ts';

const WAITS = 'touch $TUNELET_LOG_DIR/up-$RANK; sleep 600';

// The launcher is a Linux program.
describe.runIf(process.platform === 'linux')('the sidecars of a group', () => {
  const app = image();

  async function group(script, { settings, peerSeconds, token, byOperator = token } = {}) {
    const env = (rank) => ({
      [SIDECAR_ENV.group]: JSON.stringify({ rank, size: 2, key: byOperator ? `key-${rank}` : 'key' }),
      [SIDECAR_ENV.podAddress]: '127.0.0.1',
    });
    const lead = await pod(app, {
      settings: { trainable: { command: ['sh', '-c', script] }, ...settings },
      assignments: [{}],
      env: env(0),
      config: { peerSeconds: { warn: 600, connect: 600, silence: 600, ...peerSeconds } },
    });
    const other = await pod(app, { volume: lead.volume, env: env(1) });
    const operator = await lead.connect();
    if (byOperator) operator.send({ type: 'peers', pods: [{ ...other.asPeer, ...(token && { token }) }] });
    const bothRun = () => until(() => [0, 1].every((rank) => existsSync(join(lead.root, `trials/0/logs/up-${rank}`))));
    return { lead, other, operator, bothRun };
  }

  it('blame a silent pod, and not the time-out that follows it', async () => {
    const { lead, other, operator, bothRun } = await group(WAITS, { peerSeconds: { silence: 5 } });
    await bothRun();
    other.sidecar.child.kill('SIGSTOP');
    onTestFinished(() => other.sidecar.child.kill('SIGKILL'));
    operator.send({ type: 'settings', settings: { ...lead.settings, stepTimeout: { seconds: 0.1, retries: 0 } } });
    expect((await operator.ended()).outcome).toMatchObject({
      reason: 'ContainerLost',
      message: expect.stringContaining('silent for 5 s'),
    });
    expect([await lead.sidecar.exited, await lead.launcher.exited]).toEqual([0, 0]);
  });

  it('end together when rank 0 is killed, with no operator', async () => {
    const { lead, other, bothRun } = await group(WAITS, { byOperator: true });
    await bothRun();
    lead.sidecar.child.kill('SIGKILL');
    expect([await other.sidecar.exited, await other.launcher.exited]).toEqual([0, 0]);
    expect(readdirSync(lead.volume)).toEqual(['team']);
  });

  it("run nothing for a caller without that pod's token, which warns and then gives up", async () => {
    const { lead, operator } = await group(WAITS, { token: 'another', peerSeconds: { warn: 1, connect: 2 } });
    await lead.sidecar.exited;
    expect(operator.warnings()).toMatchObject([{ reason: 'PeerUnreachable', message: expect.stringContaining('401') }]);
    expect(existsSync(join(lead.root, 'trials/0/logs/up-1'))).toBe(false);
  });

  it("commit a save in which a rank has copied the loaded checkpoint's manifest", async () => {
    const script = `ready() {
      n=$((n + 1)); echo tunelet:ready $n
      until [ -e $TUNELET_CONTROL_DIR/$n ]; do sleep 0.01; done
      dir=$(cat $TUNELET_CONTROL_DIR/$n)
      [ -z "$dir" ] || { echo old | tee $dir/shard-$RANK > $dir/${MANIFEST_FILE}; ready; }
    }
    ready; echo loss=1; ready`;
    const { operator } = await group(script, { settings: { iterations: 1 } });
    expect(await operator.ended()).toMatchObject({ outcome: { kind: 'Completed' }, checkpoints: [{ iteration: 1 }] });
  });

  it('pass on a flood of output whole', async () => {
    const { lead, operator } = await group('[ $RANK = 0 ] || head -c 20000000 /dev/zero', {
      settings: { objectives: [] },
    });
    expect((await operator.ended()).outcome.kind).toBe('Completed');
    expect(statSync(join(lead.root, 'trials/0/attempt-0/output-rank-1.log')).size).toBe(20_000_000);
  });
});
