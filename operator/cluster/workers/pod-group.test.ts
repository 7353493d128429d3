import { expect, it } from 'vitest';
import { PodGroup } from './pod-group.ts';

const UNSCHEDULABLE = { reason: 'Unschedulable', message: 'Insufficient nvidia.com/gpu' };

function groupOf(members, { size = members.length, older = [] } = {}) {
  const inputs = [];
  const groups = () => [...older, group].values();
  const group = new PodGroup({ name: 'w', size, patienceTicks: 20, groups, notify: (input) => inputs.push(input) });
  for (const [rank, member] of members.entries()) group.add(rank, Object.assign(member, { explain: (it) => it }));
  group.open();
  return {
    group,
    ends: () => inputs.filter(({ type }) => type === 'workerEnded').map(({ cause, crash }) => [cause.reason, crash]),
    end: (rank, reason, crash = false) =>
      group.onInput(rank, { type: 'workerEnded', cause: { reason }, crash, reports: [] }),
    stall: (rank, cause) => group.onInput(rank, { type: 'workerState', cause }),
    wait(ticks) {
      for (let tick = 0; tick < ticks; tick++) group.tick();
    },
  };
}

it('ends once, by the pod that failed, although the one that followed it is seen first', () => {
  const { end, ends, wait } = groupOf([{}, {}, {}]);
  end(0, 'Finished');
  wait(2);
  end(2, 'OutOfMemory', true);
  end(1, 'PodDeleted');
  expect(ends()).toEqual([['OutOfMemory', true]]);
});

it('waits for the cause while a pod is silent, and not while all answer', () => {
  const [silent, answering] = [groupOf([{}, { isSilent: true }]), groupOf([{}, {}])];
  for (const { end, wait } of [silent, answering]) {
    end(0, 'Finished');
    wait(60);
    end(1, 'NodeLost');
  }
  expect([silent.ends(), answering.ends()]).toEqual([[['NodeLost', false]], [['PeerLost', false]]]);
});

it('ends when a new leader finds only some of its pods', () => {
  expect(groupOf([{}], { size: 2 }).ends()).toEqual([['PeerLost', false]]);
});

it.each([
  ['has one of two nodes', { hasNode: true }, UNSCHEDULABLE, [['GroupIncomplete', false]]],
  ['has half of its quota', { exists: true }, { reason: 'QuotaExceeded' }, [['GroupIncomplete', false]]],
  ['has no node', { exists: true }, UNSCHEDULABLE, []],
  ['waits for an image', { hasNode: true }, { reason: 'ImageUnavailable' }, []],
])('frees its pods only where that makes room: it %s', (_, member, cause, expected) => {
  const { stall, ends, wait } = groupOf([member, {}]);
  stall(1, cause);
  wait(19);
  expect(ends()).toEqual([]);
  wait(1);
  expect(ends()).toEqual(expected);
});

it('gives way to an older group of its experiment within seconds', () => {
  const older = groupOf([{ hasNode: true }, {}]);
  const younger = groupOf([{ hasNode: true }, {}], { older: [older.group] });
  for (const { stall, wait } of [older, younger]) {
    stall(1, UNSCHEDULABLE);
    wait(3);
  }
  expect([older.ends(), younger.ends()]).toEqual([[], [['GroupIncomplete', false]]]);
});
