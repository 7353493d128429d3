import { expect, test } from 'vitest';
import { pythonStacks } from './python-stacks.ts';

const frame = (file) => `  File "${file}", line 1 in f\n`;
const dump = (own) =>
  'Fatal Python error: Aborted\n\nCurrent thread 0x1 (most recent call first):\n' +
  `${frame('/env/lib/python3.12/site-packages/deep.py').repeat(40)}${frame(own)}${frame('/hosts/python/host.py')}\n`;

test("deep stacks keep the user's frame, and equal workers are shown once", () => {
  const text = pythonStacks([dump('/data.py'), dump('/data.py'), dump('/train.py')].join(''));
  const [main, ...others] = text.split('Another process:\n');
  expect(main).toContain(`${frame('deep.py')}  ...\n${frame('/train.py')}`);
  expect(others).toEqual([`${frame('deep.py').repeat(4)}  ...\n${frame('/data.py')}`.trimEnd()]);
});
