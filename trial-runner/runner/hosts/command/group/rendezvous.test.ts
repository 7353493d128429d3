import { expect, it } from 'vitest';
import { haveMet } from './rendezvous.ts';
import { rankEnvironment } from './variables.ts';

const IN_IPV6 = '0000000000000000FFFF0000';
const table = (...rows) => rows.map((row, index) => `  ${index}: ${row} 01 0:0\n`).join('');
const LISTENER = `${'0'.repeat(32)}:733C ${'0'.repeat(32)}:0000`;

it.each([
  ['another pod', table(LISTENER, `${IN_IPV6}1801F40A:733C ${IN_IPV6}1F02F40A:A001`), true, true],
  ['a closed connection to its own address', table('1801F40A:A001 1801F40A:733C'), true, true],
  [
    'localhost',
    table(LISTENER, '0100007F:A001 0100007F:733C', `${IN_IPV6}0100007F:733C ${IN_IPV6}0100007F:A001`),
    false,
    true,
  ],
  ['::1', table(`${'0'.repeat(24)}01000000:733C ${'0'.repeat(24)}01000000:A001`), false, true],
  ['another port', table('1801F40A:24F8 1F02F40A:A001'), false, false],
  ['no table', '', undefined, undefined],
])('tells whether ranks have met, in a pod and locally: %s', (_, tables, inPod, locally) => {
  expect([haveMet(29_500, false, tables), haveMet(29_500, true, tables)]).toEqual([inPod, locally]);
});

it.each(['10.244.2.31', 'fd00::2'])(
  'gives c10d, which ranks nodes by their address, the order of the pods after %s',
  (master) => {
    const group = { addresses: [master, ...Array(11).fill('10.244.1.24')], port: 1 };
    const addresses = group.addresses.map((_, rank) => rankEnvironment(group, rank, {}).env.PET_LOCAL_ADDR);
    expect([addresses[0], new Set(addresses).size, addresses.toSorted()]).toEqual([master, 12, addresses]);
  },
);
