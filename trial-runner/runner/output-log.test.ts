import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratch } from './fixtures/rig.ts';
import { OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES, OutputLog } from './output-log.ts';

it('keeps the start and the end of a flood', () => {
  const path = join(scratch(), 'output.log');
  const log = new OutputLog(path);
  log.write(Buffer.from('first'));
  const chunk = Buffer.alloc(1024 * 1024, 'x');
  for (let count = 0; count < 40; count++) log.write(chunk);
  log.write(Buffer.from('last'));
  log.close();
  const lost = 40 * chunk.length + 9 - OUTPUT_HEAD_BYTES - OUTPUT_TAIL_BYTES;
  const text = readFileSync(path, 'latin1');
  expect(text.length).toBeLessThan(OUTPUT_HEAD_BYTES + OUTPUT_TAIL_BYTES + 100);
  expect([text.slice(0, 6), text.slice(-5)]).toEqual(['firstx', 'xlast']);
  expect(text.slice(OUTPUT_HEAD_BYTES, OUTPUT_HEAD_BYTES + 60)).toContain(`${lost} bytes of output are left out`);
});
